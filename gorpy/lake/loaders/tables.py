"""The sources that are tables of text, but for those of interactions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa

from gorpy.errors import DataError, UsageError, shown
from gorpy.lake.loaders.declaration import (
    INTEGER,
    REQUIRED,
    TEXT,
    Input,
    Loaded,
    Source,
    bad,
    cell,
    id_type,
    identifier,
    items,
    matching,
    number,
    unless,
    whole,
)
from gorpy.lake.loaders.lines import Layout, Rules, across_all, columns_of, lines_of, select
from gorpy.lake.presto import literal

BARE_CHROMOSOME = r"\d+|[XYZW]|MT?"
TAXA_OF_GENES = {"ENSG": 9606, "ENSMUSG": 10090, "ENSRNOG": 10116, "ENSDARG": 7955, "FBGN": 7227, "WBGENE": 6239}
EVIDENCE = {
    "EXP": "Inferred from Experiment",
    "IDA": "Inferred from Direct Assay",
    "IPI": "Inferred from Physical Interaction",
    "IMP": "Inferred from Mutant Phenotype",
    "IGI": "Inferred from Genetic Interaction",
    "IEP": "Inferred from Expression Pattern",
    "HTP": "Inferred from High Throughput Experiment",
    "HDA": "Inferred from High Throughput Direct Assay",
    "HMP": "Inferred from High Throughput Mutant Phenotype",
    "HGI": "Inferred from High Throughput Genetic Interaction",
    "HEP": "Inferred from High Throughput Expression Pattern",
    "IBA": "Inferred from Biological aspect of Ancestor",
    "IBD": "Inferred from Biological aspect of Descendant",
    "IKR": "Inferred from Key Residues",
    "IRD": "Inferred from Rapid Divergence",
    "ISS": "Inferred from Sequence or structural Similarity",
    "ISO": "Inferred from Sequence Orthology",
    "ISA": "Inferred from Sequence Alignment",
    "ISM": "Inferred from Sequence Model",
    "IGC": "Inferred from Genomic Context",
    "RCA": "Inferred from Reviewed Computational Analysis",
    "TAS": "Traceable Author Statement",
    "NAS": "Non-traceable Author Statement",
    "IC": "Inferred by Curator",
    "ND": "No biological Data available",
    "IEA": "Inferred from Electronic Annotation",
}


def _plain(given: Input, layout: Layout, rules: Rules, source: str = "rows") -> Loaded:
    """A table that is partitioned by its last column."""
    return Loaded(columns_of(rules), [*rules][-1], layout.batches(given, lambda header: select(rules, source)))


def dbsnp(given: Input) -> Loaded:
    rules = {"location": (INTEGER, whole(cell(2), "a position"))}
    rules |= {name: (TEXT, cell(at)) for at, name in enumerate(["snp_id", "reference", "alt"], 3)}
    rules["chr"] = (TEXT, f"'chr' || regexp_replace({matching(cell(1), '.+', 'a chromosome')}, '^chr', '')")
    return _plain(given, Layout(5, comments=("#",)), rules)


def genes(given: Input) -> Loaded:
    kind, options = given.options["kind"].replace("_", " "), given.options
    if kind not in ("gene", "exon", "intron", "micro rna"):
        raise UsageError(f"There is no kind '{shown(kind)}'.", "Give gene, exon, intron or micro_rna.")
    start, stop = (whole(cell(at), "a position") for at in (2, 3))
    sizes, offsets = (f"list_transform({items(cell(at), ',')}, lambda x: {whole('x')})" for at in (11, 12))
    count = f"CASE WHEN len(sizes) = {whole(cell(10))} AND len(offsets) = len(sizes) THEN len(sizes) "
    count += f"ELSE {bad('is not the number of block sizes and offsets', cell(10))} END"
    blocks = f"(SELECT *, {start} AS first, {sizes} AS sizes, {offsets} AS offsets FROM rows)"
    source = f"(SELECT *, unnest(generate_series(1, {count} - {int(kind == 'intron')})) AS b FROM {blocks})"
    start, stop, source = {
        "exon": ("first + offsets[b]", "first + offsets[b] + sizes[b]", source),
        "intron": ("first + offsets[b] + sizes[b]", "first + offsets[b + 1]", source),
    }.get(kind, (start, stop, "rows"))
    rules = {
        "entity_type": (TEXT, literal(kind if kind == "micro rna" else "gene")),
        "entity_id_type": (TEXT, id_type(literal(options["id_type"]))),
        "entity_id": (TEXT, identifier(cell(4))),
        "genome": (TEXT, literal(options["genome"])),
        "start": (INTEGER, start),
        "end": (INTEGER, stop),
        "strand": (TEXT, matching(cell(6), "[-+.]", "a strand")),
        "source_db": (TEXT, literal(options["source_db"])),
        "chr": (TEXT, rf"regexp_replace({cell(1)}, '^({BARE_CHROMOSOME})$', 'chr\1')"),
    }
    return _plain(given, Layout(6 if source == "rows" else 12, has_header=True, comments=("#",)), rules, source)


def bgee(given: Input) -> Loaded:
    species = " ".join(f"WHEN '{start}' THEN {taxon}" for start, taxon in TAXA_OF_GENES.items())
    unknown = bad("does not show its species, so give --taxon", cell(4))
    by_gene = f"CASE upper(rtrim({identifier(cell(4))}, '0123456789')) {species} ELSE {unknown} END"

    def rules(header: list[str]) -> Rules:
        names, term = [name.lower() for name in header], matching(cell(5), r"[A-Za-z]+:\d{1,9}", "an anatomical term")
        score = cell(names.index("fpkm") + 1 if "fpkm" in names else 12)
        is_array = any(re.search("chip|probe|affy", name) for name in names)
        return {
            "molecule_id": (TEXT, identifier(cell(4))),
            "molecule_id_type": (TEXT, "'ensembl'"),
            # The number of another ontology's term would pass for Uberon's.
            "tissue_uberon_id": (INTEGER, f"CASE WHEN starts_with({term}, 'UBERON:') THEN {cell(5)}[8:] END"),
            "tissue_uberon_name": (TEXT, cell(6)),
            "source_db": (TEXT, "'bgee'"),
            "score": (
                "DECIMAL(18, 8)",
                "NULL" if is_array else unless(score, "NA", number(score, "a score", "DECIMAL(18, 8)")),
            ),
            "tax_id": (INTEGER, str(given.options["taxon"] or by_gene)),
        }

    batches = Layout(6, has_header=True).batches(given, lambda header: select(rules(header)))
    return Loaded(columns_of(rules([])), "tax_id", batches)


def go_annotations(given: Input) -> Loaded:
    spelt = " ".join(f"WHEN '{code}' THEN '{words} ({code})'" for code, words in EVIDENCE.items())
    term, taxon = matching(cell(5), r"GO:\d{1,9}", "a GO id"), given.options["taxon"]
    stated = "TRY_CAST(regexp_extract(c[13], '[0-9]+') AS INTEGER)"
    rules = {
        "id": (TEXT, matching(cell(2), ".+", "an id")),
        "id_type": (TEXT, id_type(cell(1))),
        "go_id": (TEXT, f"CAST(substr({term}, 4) AS INTEGER)"),
        "evidence": (TEXT, f"CASE {cell(7)} {spelt} ELSE {bad('is not an evidence code', cell(7))} END"),
        "tax_id": (INTEGER, f"coalesce({stated}, {taxon or bad('has no taxon in column 13')})"),
    }
    # The table has no column for NOT, and such a row says the opposite of the others.
    loaded = _plain(
        given, Layout(7, comments=("!",)), rules, "rows WHERE NOT list_contains(string_split(c[4], '|'), 'NOT')"
    )
    query = f"SELECT DISTINCT * FROM held WHERE tax_id = {taxon or 'tax_id'} ORDER BY ALL"
    return loaded._replace(batches=across_all(given, loaded.batches, query))


def oma(given: Input) -> Loaded:
    rules = {"to_tax_id": (INTEGER, str(given.options["to_taxon"]))}
    rules |= {
        name: (TEXT, identifier(f"split_part({cell(at)}, '_', 1)")) for at, name in enumerate(["from_id", "to_id"], 1)
    }
    rules["orthology_type"] = (TEXT, matching(cell(3), r"\w+:\w+", "a relation such as 1:1"))
    rules |= {"oma_group": (TEXT, cell(4)), "from_tax_id": (INTEGER, str(given.options["taxon"]))}
    return _plain(given, Layout(3, 4, comments=("#",)), rules, f"rows WHERE {cell(4)} <> ''")


def uniprot(given: Input) -> Loaded:
    """Both ways. An accession's taxon stands on a line of its own, and serves its isoforms too."""
    kind, taxon = identifier(cell(2)), given.options["taxon"]
    other = f"CASE WHEN {kind} = 'ncbi_taxid' THEN CAST({whole(cell(3), 'a taxon')} AS VARCHAR) "
    other += rf"WHEN starts_with({kind}, 'ensembl') THEN regexp_replace(lower({cell(3)}), '^(ens\w+)\.\d+$', '\1') "
    other += f"ELSE {identifier(cell(3))} END"
    accession = matching(cell(1), r"[A-Za-z]\d\w*(-\w+)?", "a UniProt accession")
    rules = {"accession": (TEXT, f"lower({accession})"), "kind": (TEXT, kind), "other": (TEXT, other)}
    query = f"""
        WITH taxa AS (SELECT accession AS entry, min(other) AS taxon FROM held WHERE kind = 'ncbi_taxid' GROUP BY 1),
        pairs AS (
            SELECT DISTINCT accession, kind, other, CAST(coalesce(taxon, '{taxon or 0}') AS INTEGER) AS tax_id
            FROM held LEFT JOIN taxa ON entry = split_part(accession, '-', 1) WHERE kind <> 'ncbi_taxid')
        SELECT from_id_type, to_id_type, from_id, to_id, nullif(tax_id, 0) AS tax_id FROM (
            SELECT 'uniprotac' AS from_id_type, kind AS to_id_type, accession AS from_id, other AS to_id, tax_id
            FROM pairs
            UNION ALL SELECT kind, 'uniprotac', other, accession, tax_id FROM pairs)
        WHERE tax_id = {taxon or "tax_id"} ORDER BY tax_id, from_id_type, to_id_type, from_id, to_id"""
    columns = dict.fromkeys(["from_id_type", "to_id_type", "from_id", "to_id"], TEXT) | {"tax_id": INTEGER}
    return Loaded(columns, "tax_id", across_all(given, _plain(given, Layout(3, 3), rules).batches, query))


def typed_table(given: Input) -> Loaded:
    def opened(name: str) -> tuple[Rules, Iterator[Any]]:
        pieces, top = lines_of(given, name), pa.table({"number": [], "line": []})
        for piece in pieces:
            if len(top := pa.concat_tables([top, piece]) if len(top) else piece) >= 2:
                return _typed_rules(name, top[:2].to_pylist()), chain([top[2:]], pieces)
        raise DataError(f"{name} must start with a row of names and a row of types.")

    def batches() -> Iterator[Any]:
        for name in given.files:
            own, pieces = (rules, first) if name is given.files[0] else opened(name)
            if [*own.items()] != [*rules.items()]:
                raise DataError(f"{name} has other names or types than {given.files[0]}.")
            for lines in filter(len, pieces):
                yield from Layout(len(rules), len(rules)).rows(given.database, name, lines, select(rules)).to_batches()

    rules, first = opened(given.files[0])
    return Loaded(columns_of(rules), "", batches())


def _typed_rules(name: str, top: list[dict[str, Any]]) -> Rules:
    names, kinds = ([each.strip(' "') for each in row["line"].rstrip().lower().split("\t")] for row in top)
    types: dict[str, tuple[str, Callable[[str], str]]] = {
        "varchar": (TEXT, lambda value: value),
        "int": (INTEGER, lambda value: unless(value, "NA", whole(value, pattern=r"[-+]?\d+"))),
        "double": ("DOUBLE", lambda value: unless(value, "NA", number(value))),
    }
    rules: Rules = {}
    for at, (column, kind) in enumerate(zip(names, [*kinds, *[""] * len(names)], strict=False), 1):
        if not re.fullmatch(r"[a-z_][a-z0-9_]*", column) or column in rules:
            cure = "Names have only letters, digits and _, differ, and stand in the first line with tabs between them."
            raise DataError(f"{name}, line {top[0]['number']}: '{shown(column)}' cannot be a column's name.", cure)
        if kind.removeprefix("[]") not in types:
            cure = "The types are varchar, int and double, each with [] before it for a list."
            raise DataError(f"{name}, line {top[1]['number']}: '{shown(kind)}' is not a type for {column}.", cure)
        own, rule = types[kind.removeprefix("[]")]
        listed = (f"ARRAY({own})", f"list_transform({items(cell(at), ',')}, lambda x: {rule('x')})")
        rules[column] = listed if kind.startswith("[]") else (own, rule(f"c[{at}]" if own == TEXT else cell(at)))
    return rules


SOURCES = {
    "table": Source("any TSV with a row of names and a row of types", typed_table),
    "dbsnp": Source("dbSNP's VCF", dbsnp),
    "genes": Source("BED12", genes, {"kind": "gene", "id_type": None, "genome": None, "source_db": None}),
    "bgee": Source("Bgee's RNA-seq and Affymetrix files", bgee, {"taxon": None}),
    "goa": Source("GO annotations, as GAF", go_annotations, {"taxon": None}),
    "oma": Source("OMA's pairs of orthologues", oma, {"taxon": REQUIRED, "to_taxon": REQUIRED}),
    "uniprot": Source("UniProt's idmapping.dat", uniprot, {"taxon": None}),
}
