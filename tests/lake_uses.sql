-- D1: a folder of JSON lines as a table
CREATE TABLE IF NOT EXISTS landing.edges (
  interactor_a_id VARCHAR, interactor_b_id VARCHAR, pmids ARRAY<BIGINT>, interactor_a_tax_id INT)
WITH (format = 'JSON', partitioned_by = ARRAY['interactor_a_tax_id'],
      external_location = 's3a://bucket/landing_zone/edges');
-- D2: a further zone
CREATE SCHEMA IF NOT EXISTS scratch WITH (location = 's3a://bucket/scratch_zone');
-- U1: the hundred genes with the highest score in human liver (NULL scores sort last)
SELECT molecule_id, score
FROM master.expression
WHERE tax_id = 9606 AND tissue_uberon_id = 2107
ORDER BY score DESC, molecule_id
LIMIT 100;
-- U2: liver genes as UniProt accessions; unmapped genes drop out, ambiguous ones repeat
SELECT e.molecule_id AS gene, m.to_id AS protein, e.score
FROM master.expression e
JOIN master.id_map m ON m.from_id = e.molecule_id AND m.tax_id = e.tax_id
WHERE e.tax_id = 9606 AND e.tissue_uberon_id = 2107
  AND m.from_id_type = 'ensembl' AND m.to_id_type = 'uniprotac'
ORDER BY e.score DESC, gene, protein;
-- U3a: network enrichment, edges with both ends in a protein list
WITH picked (id) AS (VALUES 'p1', 'p2', 'p3')
SELECT DISTINCT interactor_a_id AS a, interactor_b_id AS b
FROM master.interactions
WHERE interactor_a_id IN (SELECT id FROM picked)
  AND interactor_b_id IN (SELECT id FROM picked);
-- U3b: the same plus first neighbours, so either end will do
SELECT DISTINCT interactor_a_id AS a, interactor_b_id AS b
FROM master.interactions
WHERE contains(ARRAY['p1', 'p2', 'p3'], interactor_a_id)
   OR contains(ARRAY['p1', 'p2', 'p3'], interactor_b_id);
-- U4a: keep a tissue's proteins as a view, which must outlive the connection
CREATE VIEW project.ann_liver AS
SELECT DISTINCT m.to_id AS protein
FROM master.id_map m
JOIN master.expression e ON e.molecule_id = m.from_id AND e.tax_id = m.tax_id
WHERE m.tax_id = 9606 AND m.to_id_type = 'uniprotac' AND e.tissue_uberon_id = 2107;
-- U4b: edges that touch the view (with AND: the tissue's own network)
SELECT i.interactor_a_id, i.interactor_b_id
FROM master.interactions i
WHERE i.interactor_a_id IN (SELECT protein FROM project.ann_liver)
   OR i.interactor_b_id IN (SELECT * FROM project.ann_liver);
-- U5: save a result in the lake; also the landing-to-master step. format may be 'JSON'
CREATE TABLE project.ann_scored
WITH (format = 'ORC', partitioned_by = ARRAY['tax_id'])
AS SELECT molecule_id, tissue_uberon_id, score, tax_id
FROM landing.expression WHERE score IS NOT NULL
ORDER BY tissue_uberon_id, score DESC;
-- U6: the 1401 bases centred on chr11:2500 (1800..3200); shorter near a chromosome end
SELECT array_join(array_agg(
         substr(sequence, greatest(1800 - start, 0) + 1,
                least(stop, 3200) - greatest(start, 1800) + 1)
         ORDER BY start), '') AS bases
FROM master.genome
WHERE chr = 'chr11' AND stop >= 1800 AND start <= 3200;
-- U6b: the same in Sherlock's order: join the 1000-base pieces in a subquery, then cut
SELECT substr(joined, 1800 - first_pos + 1, 1401) AS bases
FROM (SELECT min(start) AS first_pos, array_join(array_agg(sequence ORDER BY start), '') AS joined
      FROM master.genome WHERE chr = 'chr11' AND start BETWEEN 1800 - 999 AND 3200);
-- U7: translate both ends of each edge to gene ids
SELECT a.to_id AS gene_a, b.to_id AS gene_b
FROM master.interactions i
JOIN master.id_map a ON a.from_id = i.interactor_a_id
 AND a.from_id_type = i.interactor_a_id_type AND a.tax_id = i.interactor_a_tax_id
JOIN master.id_map b ON b.from_id = i.interactor_b_id
 AND b.from_id_type = i.interactor_b_id_type AND b.tax_id = i.interactor_b_tax_id
WHERE a.to_id_type = 'ensembl' AND b.to_id_type = 'ensembl';
-- U8: edges per publication (not a Sherlock example; exercises the list columns)
SELECT pmid, count(*) AS edges
FROM master.interactions CROSS JOIN UNNEST(pmids) AS u (pmid)
GROUP BY pmid ORDER BY pmid;
