#!/bin/sh
# The expression of three synthetic arrays, on standard output. Run it from the project's root.
bin/gorpy rma run dictionaries/arrays -p dictionaries/arrays/probes.tsv -o /dev/stdout
