"""The SPAN command, another name for SEGSPAN."""

from gorpy.commands.segments import segspan

COMMAND = segspan.COMMAND.also_called("SPAN", ["gor #genes# | span -maxseg 5000 | top 3"])
