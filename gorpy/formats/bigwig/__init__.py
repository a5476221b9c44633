"""bigWig files, which are read through pybigtools, and bigBed files."""
