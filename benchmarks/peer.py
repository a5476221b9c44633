#!/usr/bin/env python3
"""Do a workload in a peer library, written as a careful user of it would, and print tab-separated rows."""

import sys

job, *args = sys.argv[1:]
if job == "duckdb":
    import duckdb

    duckdb.execute("set enable_progress_bar = false")
    duckdb.execute(
        "create macro tsv(path) as table from read_csv(path, delim='\t', header=true, quote='', sample_size=1000)"
    )
    printed = f"copy ({args[0]}) to '/dev/stdout' (format csv, delimiter '\t', quote '')"
    duckdb.execute(args[0] if args[0].startswith("copy") else printed)
elif job == "polars-filter":
    import polars as pl

    rows = pl.scan_csv(args[0], separator="\t", quote_char=None)
    rows.filter((pl.col("AF") < 0.01) & (pl.col("Effect") == "missense_variant")).sink_csv(
        sys.stdout.buffer, separator="\t"
    )
else:
    import polars as pl
    import polars_bio as pb

    def bed(path):
        frame = pl.scan_csv(
            path, separator="\t", has_header=False, quote_char=None, new_columns=["chrom", "start", "end"]
        )
        frame.config_meta.set(coordinate_system_zero_based=True)
        return frame

    pb.set_option("datafusion.execution.target_partitions", "2")
    operation = {"overlap": pb.overlap, "count": pb.count_overlaps}[job]
    operation(*map(bed, args)).sink_csv(sys.stdout.buffer, separator="\t")
