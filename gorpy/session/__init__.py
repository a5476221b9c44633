"""Run a script: its aliases, DEFs and settings, and the Context that the lower layers see."""
