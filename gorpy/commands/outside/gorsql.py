"""The GORSQL command, which reads the result of an SQL query in GOR context."""

from __future__ import annotations

from gorpy.commands.outside import sql

COMMAND = sql.COMMAND._replace(
    usage="GORSQL [options] {statement}",
    help="The result of an SQL query, in GOR context. See SQL.",
    body=lambda call: sql.as_source(call, genomic=True),
    options=sql.SOURCE_OPTIONS,
    examples=["gorsql -db demo -p chr1:1-900 {select #{chrom} as Chrom, #{bpstop} as Pos}"],
)
