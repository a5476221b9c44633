#!/bin/sh
# The interactions between proteins that the liver expresses, from synthetic downloads. Run it from the project's root.
set -e
gorpy=${GORPY:-bin/gorpy} lake=$(mktemp -d)
trap 'rm -r "$lake"' EXIT
"$gorpy" lake load bgee dictionaries/downloads/bgee.tsv --lake "$lake" --table expression
"$gorpy" lake load uniprot dictionaries/downloads/idmapping.dat --lake "$lake" --table id_map
"$gorpy" lake load intact dictionaries/downloads/intact.txt --lake "$lake" --table interactions
"$gorpy" lake sql --lake "$lake" "
    WITH liver AS (
        SELECT to_id FROM landing.expression JOIN landing.id_map ON from_id = molecule_id
        WHERE tissue_uberon_id = 2107 AND score > 50)
    SELECT interactor_a_id AS a, interactor_b_id AS b, pmids FROM landing.interactions
    WHERE interactor_a_id IN (SELECT * FROM liver) AND interactor_b_id IN (SELECT * FROM liver) ORDER BY a, b"
