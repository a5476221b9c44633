"""Code that commands of several families share. No module here is a command."""
