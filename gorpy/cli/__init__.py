"""The programs: gorpipe, gorshell, and the gorpy tool."""
