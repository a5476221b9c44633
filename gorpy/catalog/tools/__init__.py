"""The subcommands of `gorpy` that EXEC can run too. Each module adds its own to the parser."""
