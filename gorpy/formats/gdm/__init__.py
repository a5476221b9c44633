"""GMQL datasets: a folder with a schema, and a file of regions and one of metadata for each sample."""
