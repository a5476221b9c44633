"""The GORNOR command, another name for NOR."""

from gorpy.commands.sources import nor

COMMAND = nor.COMMAND.also_called("GORNOR", ["gornor #genes# | top 2"])
