"""A module for each command, named as the command is, in a folder for each family.

`declaration` says what a module holds, `registry` finds it, and `binding` turns query text into a stream.
"""
