#!/usr/bin/env python3
"""Time the lake's queries beside plain DuckDB, after start-up; and its loaders and writers. The data is synthetic.

.venv/bin/python benchmarks/lake.py
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import duckdb
from race import measure

from gorpy.lake import Lake

GORPY = Path(sys.executable).parent / "gorpy"
ROWS = """SELECT 'ensg' || hash(i) % 60000 AS gene, CAST(hash(i + 1) % 300 AS INT) AS tissue,
    CAST(random() * 1000 AS DECIMAL(18, 8)) AS score, CAST(i % 4 AS INT) AS tax_id FROM range(20000000) t (i)"""
QUERIES = [
    "SELECT gene, avg(score) AS mean FROM {} GROUP BY gene",
    "SELECT tax_id, tissue, count(*) AS n, max(score) AS best FROM {} GROUP BY 1, 2",
    "SELECT gene, score FROM {} WHERE tax_id = 1 AND tissue = 7 ORDER BY score DESC, gene LIMIT 100",
    "SELECT count(*) AS n FROM {0} a JOIN {0} b USING (gene) WHERE a.tissue = 1 AND b.tissue = 2",
    "SELECT substr(gene, 5, 2) AS k, sum(score / (tissue + 1)) AS s FROM {} GROUP BY 1",
    "SELECT * FROM {} WHERE score > 500",
]
LINES = {
    "dbsnp": "SELECT 1 + i // 250000, i, 'rs' || i, 'A', 'C', '.', '.', 'RS=' || i FROM range(5000000) t (i)",
    "intact": """SELECT 'uniprotkb:P' || i, 'uniprotkb:Q' || i, '-', '-', '-', '-', 'psi-mi:"MI:0018"(two hybrid)', '-',
        'pubmed:' || i, 'taxid:9606(human)', 'taxid:9606(human)', 'MI:0915(a)', 'MI:0469(b)'
        FROM range(500000) t (i)""",
    "uniprot --taxon 9606": "SELECT 'P' || i // 5, 'Type' || i % 5, 'ID' || i FROM range(5000000) t (i)",
}


def seconds(call, *arguments):
    began = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - began


def main(folder):
    def plain(query):
        with duckdb.connect() as database:
            database.sql(query).to_arrow_table()

    def whole(*words):
        print("{:6.2f} s{:6.0f} MB ".format(*measure([GORPY, "lake", *words, "--lake", folder], folder)), *words)

    duckdb.execute(
        f"SET enable_progress_bar = false; COPY ({ROWS}) TO '{folder}/t' (FORMAT parquet, PARTITION_BY tax_id)"
    )
    columns = "gene VARCHAR, tissue INT, score DECIMAL(18, 8), tax_id INT"
    properties = "format = 'PARQUET', partitioned_by = ARRAY['tax_id'], external_location = 't'"
    (lake := Lake(folder)).sql(f"CREATE TABLE project.t ({columns}) WITH ({properties})")
    for query in QUERIES:
        ours, theirs = query.format("project.t"), query.format(f"read_parquet('{folder}/t/*/*')")
        times = [(seconds(lake.sql, ours), seconds(plain, theirs)) for _ in range(7)]
        own, other = map(statistics.median, zip(*times, strict=True))
        print(f"{own:6.2f} s, DuckDB {other:5.2f} s: {own / other:4.2f}  {ours}", flush=True)

    whole("sql", "SELECT 1")
    whole("sql", "SELECT * FROM project.t")
    whole("sql", "CREATE TABLE master.t WITH (partitioned_by = ARRAY['tax_id']) AS SELECT * FROM project.t")
    whole("sql", QUERIES[0].format("master.t"))
    for source, query in LINES.items():
        name, *options = source.split()
        duckdb.execute(f"COPY ({query}) TO '{folder}/{name}.txt' (DELIMITER '\t', HEADER false, QUOTE '')")
        whole("load", name, f"{name}.txt", "--table", name, *options)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
