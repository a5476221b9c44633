"""The NORSQL command, which reads the result of an SQL query in NOR context."""

from __future__ import annotations

from gorpy.commands.outside import sql

COMMAND = sql.COMMAND._replace(
    usage="NORSQL [options] {statement}",
    help="The result of an SQL query, in NOR context. See SQL.",
    body=lambda call: sql.as_source(call, genomic=False),
    options=sql.SOURCE_OPTIONS,
    examples=["norsql -db demo -p chr1:1-900 {select #{chrom} as Chrom, #{bpstop} as Pos}"],
)
