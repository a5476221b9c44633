"""bigWig and bigBed files, through pybigtools."""
