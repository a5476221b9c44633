"""The FIRST command, another name for TOP."""

from gorpy.commands.rows import top

COMMAND = top.COMMAND.also_called("FIRST", ["gor #genes# | first 2"])
