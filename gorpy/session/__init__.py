"""Run a script: its aliases and CREATEs, the cache of stored results, and the executors that tasks run on."""
