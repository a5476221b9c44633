"""The runtime that moves batches: streams, worker threads, seeking, type inference and spilling."""
