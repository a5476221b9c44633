"""gorpy gmql"""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Sequence
from functools import partial

from gorpy.cli.reporting import report
from gorpy.dialects.gmql.running import materialize
from gorpy.dialects.gmql.script import compile_script
from gorpy.scripts.run import Run
from gorpy.storage.files import read_lines
from gorpy.streams.context import Settings
from gorpy.tools.parser import Parser


def main(arguments: Sequence[str]) -> int:
    parser = Parser("gorpy gmql", description="Run a GMQL script.")
    parser.add_argument("script", metavar="SCRIPT", help="a file, or - for standard input")
    parser.add_argument("--datasets", default=".", metavar="DIR", help="where the datasets are that SELECT names")
    parser.add_argument("--out", default=".", metavar="DIR", help="where MATERIALIZE writes")
    parser.add_argument("--gtf", action="store_true", help="write GTF, and not tab-delimited files")
    parser.add_argument("--workers", type=int, default=0, metavar="N", help="samples at a time; one for each core")
    parser.add_argument("--cluster", metavar="ADDRESS", help="run on this Dask scheduler")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that an unfinished dataset is removed
    try:
        options = parser.parse_args(arguments)
        text = "\n".join(read_lines(options.script, "/dev/stdin" if options.script == "-" else options.script))
        with Run(Settings()) as run:
            named = compile_script(text, run.files, partial(os.path.join, options.datasets))
            outputs = {os.path.normpath(os.path.join(options.out, name)): each for name, each in named.items()}
            counts = materialize(outputs, options.gtf, options.workers, options.cluster)
    except Exception as error:
        return report(error)
    for path, count in counts.items():
        print(f"{path}: {count} sample{'s' * (count != 1)}", file=sys.stderr)
    return 0
