#!/bin/sh
# The forward reads that overlap a stretch, as SAM. Run it from the project's root.
bin/gorpy samql --where "RNAME = chr1 AND POS < 1000 AND END > 900 AND NOT REVERSE" dictionaries/reads.bam
