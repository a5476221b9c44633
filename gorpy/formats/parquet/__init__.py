"""Parquet files and folders, through Arrow."""
