"""Molecular interactions. Each database is a declaration of where its file has what."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from gorpy.errors import DataError
from gorpy.lake.loaders.declaration import (
    INTEGER,
    REQUIRED,
    TEXT,
    Input,
    Loaded,
    Options,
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
from gorpy.lake.loaders.lines import Layout, Rules, columns_of, select
from gorpy.lake.presto import literal
from gorpy.storage.paths import absolute

MOLECULES = {326: "protein", 250: "gene", 319: "deoxyribonucleic acid", 320: "ribonucleic acid", 328: "small molecule"}
DATABASES = {"bind": 462, "biogrid": 463, "dip": 465, "reactome": 467, "hprd": 468, "intact": 469, "kegg": 470}
DATABASES |= {"mint": 471, "matrixdb": 917, "innatedb": 974, "string": 1014, "signor": 2214}
OPTIONS: Options = {"molecule_type": None, "methods": (), "types": (), "sources": (), "pmids": ()}
SIGNALINK = """
    SELECT edge.rowid, a.name, b.name, '', '', '', '', interaction_detection_method, '', publication_ids,
        a.tax_id, b.tax_id, interaction_types, ''
    FROM edge LEFT JOIN node a ON a.id = interactor_a_node_id LEFT JOIN node b ON b.id = interactor_b_node_id"""


class End(NamedTuple):
    """Expressions for one interactor. What is NULL is taken from the options."""

    id: str
    id_type: str = "NULL"
    taxon: str = "NULL"
    molecule: str = "NULL"  # a term with its name


class Interactions(NamedTuple):
    """The lists are expressions too, and the options add to them."""

    layout: Layout
    ends: list[End]
    methods: str = "[]"
    types: str = "[]"
    sources: str = "[]"
    pmids: str = "[]"
    more: Rules | None = None
    is_molecula: bool = False  # Sherlock's loaders spell three columns in two ways

    def rules(self, options: Options) -> Rules:
        molecule, source = ("molecula", "databases") if self.is_molecula else ("molecule", "database")
        ends, kind = dict(zip("ab", self.ends, strict=True)), options["molecule_type"] or 326
        taxon, named_type = options["taxon"] or "NULL", id_type(literal(options.get("id_type")))
        taxa = {side: (INTEGER, f"coalesce({end.taxon}, {taxon})") for side, end in ends.items()}
        rules = {f"interactor_{side}_id": (TEXT, end.id) for side, end in ends.items()}
        for side, end in ends.items():
            rules[f"interactor_{side}_id_type"] = (TEXT, f"coalesce({end.id_type}, {named_type})")
        rules["interactor_b_tax_id"] = taxa["b"]
        for column, own, pattern, default in (
            ("mi_id", INTEGER, r"MI:0*(\d+)", str(kind)),
            ("name", TEXT, r"\((.*)\)", MOLECULES.get(kind)),
        ):
            for side, end in ends.items():
                found = f"nullif(regexp_extract({end.molecule}, '{pattern}', 1), '')"
                rules[f"interactor_{side}_{molecule}_type_{column}"] = (own, f"coalesce({found}, {literal(default)})")
        for column, option, own in (
            ("interaction_detection_methods_mi_id", "methods", INTEGER),
            ("interaction_types_mi_id", "types", INTEGER),
            (f"source_{source}_mi_id", "sources", INTEGER),
            ("pmids", "pmids", "BIGINT"),
        ):
            both = f"CAST({getattr(self, option)} AS {own}[]) || CAST({[*options[option]]} AS {own}[])"
            rules[column] = (f"ARRAY({own})", f"list_sort(list_distinct({both}))")
        return rules | (self.more or {}) | {"interactor_a_tax_id": taxa["a"]}

    def query(self, options: Options) -> str:
        """A taxon keeps only the interactions within it."""
        test = f" WHERE interactor_a_tax_id = {options['taxon']} AND interactor_b_tax_id = {options['taxon']}"
        return f"FROM ({select(self.rules(options))}){test * bool(options['taxon'])}"

    def load(self, given: Input) -> Loaded:
        batches = self.layout.batches(given, lambda header: self.query(given.options))
        return Loaded(columns_of(self.rules(given.options)), "interactor_a_tax_id", batches)


def _numbers(value: str, pattern: str, kind: str = INTEGER) -> str:
    """What the pattern's group matches, wherever it does."""
    found = f"regexp_extract_all(coalesce({value}, ''), {literal(pattern)}, 1)"
    return f"list_transform({found}, lambda x: {whole('x', kind=kind)})"


def _terms(at: int) -> str:
    return _numbers(f"c[{at}]", r"(?i)\bMI:(\d+)")


def _pmids(at: int, separator: str, prefix: str) -> str:
    """Other references, such as a DOI or an unassigned one, are left out."""
    found = (
        f"list_transform({items(cell(at), separator)}, lambda x: regexp_extract(x, '(?i)^(?:{prefix})?([0-9]+)$', 1))"
    )
    return f"list_transform({found}, lambda x: TRY_CAST(x AS BIGINT))"


def _mitab(has_header: bool, is_molecula: bool, seeks_uniprot: bool = False) -> Interactions:
    def end(side: int) -> End:
        first = f"trim(split_part(c[{1 + side}], '|', 1))"
        if seeks_uniprot:
            pattern = "uniprotkb:[^|\\t]+"
            first = f"coalesce(nullif(regexp_extract(c[{1 + side}] || '|' || c[{3 + side}], '{pattern}'), ''), {first})"
        named = unless(first, "-", matching(first, "[^:]+:.+", "a database and an id, such as uniprotkb:P12345"))
        taxon = cell(10 + side)
        pattern = r"(taxid:)?-?\d{1,9}([(|].*)?"
        return End(
            f"""lower(trim(regexp_replace({named}, '^[^:]*:', ''), '" '))""",
            id_type(f"split_part({named}, ':', 1)"),
            unless(
                taxon,
                "- taxid:-",
                f"CAST(regexp_extract({matching(taxon, pattern, 'a taxon')}, '-?[0-9]+') AS INTEGER)",
            ),
            f"c[{21 + side}]",
        )

    layout, pmids = Layout(13, has_header=has_header, comments=("#",)), _pmids(9, "|", "pubmed:")
    return Interactions(layout, [end(0), end(1)], _terms(7), _terms(12), _terms(13), pmids, None, is_molecula)


def _ids(*columns: int) -> list[End]:
    return [End(identifier(cell(at))) for at in columns]


def _string_end(at: int) -> End:
    named = matching(cell(at), r"\d{1,9}\..+", "a taxon and an id, such as 9606.ENSP00000000233")
    return End(
        f"lower(regexp_replace({named}, '^[0-9]+[.]', ''))", taxon=f"CAST(split_part({named}, '.', 1) AS INTEGER)"
    )


def _is_set(at: int) -> str:
    return f"lower({matching(cell(at), '(?i)[01]|true|false', '0 or 1')}) IN ('1', 'true')"


def signalink(given: Input) -> Loaded:
    """Its edges are read as the lines of MITAB that they stand for."""
    edges = _mitab(False, False)

    def batches() -> Iterator[Any]:
        for name in given.files:
            address = f"{Path(given.context.files.local(name, absolute(name))).as_uri()}?mode=ro"
            try:
                with closing(sqlite3.connect(address, uri=True)) as database:
                    cursor = database.execute(SIGNALINK)
                    while rows := cursor.fetchmany(1 << 16):
                        cells = (
                            ["" if each is None else str(each).replace("\t", " ") for each in row[1:]] for row in rows
                        )
                        lines = pa.table({"number": [row[0] for row in rows], "line": [*map("\t".join, cells)]})
                        yield from edges.layout.rows(given.database, name, lines, query).to_batches()
            except sqlite3.Error as error:
                raise DataError(f"Cannot read {name} as SignaLink's database: {error}.") from error

    ends = [end._replace(id=f"coalesce({end.id}, {bad('has an end that is no node')})") for end in edges.ends]
    query = edges._replace(ends=ends).query(given.options)
    return Loaded(columns_of(edges.rules(given.options)), "interactor_a_tax_id", batches())


_HINT_EVIDENCE = matching(cell(9), r"[^:|]*:\d*:[^|]*(\|[^:|]*:\d*:[^|]*)*", "a list of pmid:method:quality")
_BY_NAME = " ".join(f"WHEN '{name}' THEN {term}" for name, term in DATABASES.items())

BIOPLEX = Interactions(
    Layout(9, has_header=True),
    _ids(3, 4),
    methods="[1]",
    types="[190]",
    pmids="[28514442]",
    more={
        f"p_{name}_score": ("DOUBLE", number(cell(at)))
        for at, name in enumerate(["wrong", "no_interaction", "interaction"], 7)
    },
)
HINT = Interactions(
    Layout(9, has_header=True),
    _ids(1, 2),
    methods=_numbers(_HINT_EVIDENCE, r"(?:^|\|)[^:|]*:(\d+):"),
    pmids=_numbers(cell(9), r"(?:^|\|)(\d+):", "BIGINT"),
)
STRING = Interactions(
    Layout(3, has_header=True, separator=" "),
    [_string_end(1), _string_end(2)],
    more={"combined_score": (INTEGER, whole(cell(-1), "a score"))},  # the detailed files have others before it
)
OMNIPATH = Interactions(
    Layout(8, has_header=True),
    _ids(1, 2),
    types=f"CASE list_position([{_is_set(3)}, {_is_set(4)}, {_is_set(5)}], true) "
    "WHEN 1 THEN [407] WHEN 2 THEN [624] WHEN 3 THEN [623] ELSE [] END",
    sources=f"list_transform({items(cell(7), ';')}, lambda x: CASE lower(x) {_BY_NAME} END)",
    pmids=_pmids(8, ";", "[^:]*:"),
    is_molecula=True,
)
DOROTHEA = Interactions(
    Layout(4, has_header=True),
    _ids(1, 3),
    more={"confidence_score": (TEXT, cell(2)), "mor": ("ARRAY(INTEGER)", f"[{whole(cell(4), pattern='-?[0-9]')}]")},
)

IN_FILE: Options = {**OPTIONS, "taxon": None}
UNIPROT: Options = {**OPTIONS, "taxon": REQUIRED, "id_type": "uniprotac"}
STRING_DEFAULTS: Options = {"id_type": "ensembl_pro", "methods": (45,), "types": (190,), "sources": (1014,)}
SOURCES = {
    "intact": Source("IntAct's MITAB", _mitab(True, True, seeks_uniprot=True).load, IN_FILE),
    "biogrid": Source("BioGRID's MITAB", _mitab(True, True).load, IN_FILE),
    "mitab": Source("any other PSI-MITAB 2.5 or later", _mitab(False, True).load, IN_FILE),
    "mentha": Source("mentha's MITAB", _mitab(False, False).load, IN_FILE),
    "inbiomap": Source("InBio Map's MITAB", _mitab(False, False).load, IN_FILE),
    "irefindex": Source("iRefIndex's MITAB", _mitab(True, False).load, IN_FILE),
    "signalink": Source("SignaLink 3's SQLite file", signalink, IN_FILE),
    "string": Source("STRING's protein links", STRING.load, {**IN_FILE, **STRING_DEFAULTS}),
    "bioplex": Source("BioPlex's TSV", BIOPLEX.load, {**UNIPROT, "taxon": 9606}),
    "hint": Source("HINT's TSV", HINT.load, UNIPROT),
    "omnipath": Source("OmniPath's TSV", OMNIPATH.load, UNIPROT),
    "dorothea": Source("DoRothEA's TSV", DOROTHEA.load, {**UNIPROT, "id_type": REQUIRED}),
}
