"""SamQL: one SQL-style clause that filters SAM, BAM and CRAM records."""
