"""A data lake: folders of ORC, Parquet and JSON as tables, under Presto's SQL. docs/lake.md describes it."""

from gorpy.errors import needing_extra

with needing_extra("lake", "The data lake"):
    from gorpy.lake.session import Lake

__all__ = ["Lake"]
