"""The Python interface: sessions, lazy results, and their way into DataFrames and notebooks."""
