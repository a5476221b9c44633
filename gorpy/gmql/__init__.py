"""GMQL from Python: what RGMQL gives R. docs/gmql.md describes it, and docs/server.md its client.

A parameter is written as in a script, and has the same name. Regions in memory are 1-based and closed.
"""

from gorpy.gmql.client import Job, Server
from gorpy.gmql.frames import Sample
from gorpy.gmql.plans import Dataset, Session
from gorpy.gmql.tables import export_dataset, filter_and_extract, import_dataset, metadata_table

__all__ = [
    "Dataset",
    "Job",
    "Sample",
    "Server",
    "Session",
    "export_dataset",
    "filter_and_extract",
    "import_dataset",
    "metadata_table",
]
