"""Each source, from a few synthetic lines."""

import gzip
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from random import Random

import pytest

from gorpy.errors import DataError, GorError, UsageError
from gorpy.lake import Lake
from gorpy.lake.loaders import SOURCES, lines

MITAB = (
    'uniprotkb:P1,intact:EBI-1,-,intact:x|uniprotkb:Q2|uniprotkb:Q3,-,-,psi-mi:"MI:0018"(a)|MI:0004(b),-,'
    'imex:IM-1|pubmed:9|pubmed:unassigned5,taxid:9606(human)|taxid:9606(H),taxid:10090,MI:0915(c),psi-mi:"MI:0469"(d)\n'
)
PROTEINS = [326, 326, "protein", "protein"]
EDGE = ["p1", "ebi-1", "uniprotac", "intact", 10090, *PROTEINS, [4, 18], [915], [469], [9], 9606]
HUMAN = ["p1", "p2", "uniprotac", "uniprotac", 9606, *PROTEINS]
BED = "track name=x\n1,100,200,NM_1,0,-,0,0,0,3,10;5;20;,0;30;80;\n"
GENES = {"id_type": "RefSeq", "genome": "hg38", "source_db": "ucsc"}
OBO = "format-version: 1.2\n\n[Term]\nid: GO:0000003\nname: a b\\, c\nnamespace: n\n"
OBO += "alt_id: GO:0000009\nis_a: GO:0000002! x\n"
OBO += "[Term]\nid: GO:0000002\nname: d\nrelationship: part_of GO:0000001 {a=b}\nrelationship: regulates GO:0000003\n"
OBO += "\n[Typedef]\nid: part_of\nis_a: other\n"

# The text, with commas for tabs and ; for commas; the options; the rows; and a bad line.
CASES = {
    "table": (
        "Id,n,xs,words\nvarchar,int,[]double,[]varchar\nA b,-1,1.5;2,x;y\n,,,z\n",
        {},
        [["A b", -1, [1.5, 2.0], ["x", "y"]], ["", None, [], ["z"]]],
        "a,1.5,,",
    ),
    "dbsnp": ("##x\n#CHROM,POS\n1,10,rs1,A,C;G,.\n", {}, [[10, "rs1", "A", "C,G", "chr1"]], "1,x,rs2,A,C"),
    "genes": (BED, GENES, [["gene", "refseq", "nm_1", "hg38", 100, 200, "-", "ucsc", "chr1"]], "1,5,x,a,0,+"),
    "bgee": (
        'E,L,T,Gene ID,Anatomy,Name,7,8,9,10,11,FPKM\ne,l,t,ENSG1,UBERON:0002107,"left lobe",,,,,,1.123456789\n'
        "e,l,t,ENSG2,CL:0000015,germ cell,,,,,,NA\n",
        {},
        [
            ["ensg1", "ensembl", 2107, "left lobe", "bgee", Decimal("1.12345679"), 9606],
            ["ensg2", "ensembl", None, "germ cell", "bgee", None, 9606],
        ],
        "e,l,t,ENSG1,UBERON:1,x,,,,,,high",
    ),
    "goa": (
        "!gaf\n"
        + "UniProtKB,P1,s,,GO:0000005,r,IEA,,,,,,taxon:9606\n" * 2
        + "UniProtKB,P1,s,NOT|enables,GO:0000006,r,IDA\n",
        {},
        [["P1", "uniprotac", "5", "Inferred from Electronic Annotation (IEA)", 9606]],
        "UniProtKB,P1,s,,GO:0000005,r,XYZ,,,,,,taxon:9606",
    ),
    "oma": (
        "Q1,Q2_MOUSE,1:1,7\nQ1,Q3,n:m,\n",
        {"taxon": 1, "to_taxon": 2},
        [[2, "q1", "q2", "1:1", "7", 1]],
        "Q1,Q2,3,4",
    ),
    "uniprot": (
        "P1-2,Ensembl,ENSG1.7\nP1,NCBI_TaxID,9606\nP2,GeneID,5\nP2,NCBI_TaxID,7\n",
        {"taxon": 9606},
        [["ensembl", "uniprotac", "ensg1", "p1-2", 9606], ["uniprotac", "ensembl", "p1-2", "ensg1", 9606]],
        "P3,NCBI_TaxID,human",
    ),
    "genome": (
        ">1 the first\nACG\ntN\n>other\nA\n",
        {"length": 4},
        [[4, 1, 4, "ACGt", "chr1"], [1, 5, 5, "N", "chr1"], [1, 1, 1, "A", "other"]],
        "AC1",
    ),
    "go": (
        OBO.replace(",", ";"),
        {},
        [
            ["3", "a b, c", "go", "n", ["9"], ["2"], [], ["2", "1"], []],
            ["2", "d", "go", "", [], ["1"], ["3"], ["1"], ["3"]],
        ],
        "[Term]\nname: no id",
    ),
    "uberon": (
        "[Term]\nid: UBERON:0002107\nname: the liver\n",
        {},
        [["uberon:0002107", "the liver", *[[]] * 5]],
        "words",
    ),
    "intact": (
        "#ID(s) A\n" + MITAB,
        {},
        [["p1", "q2", "uniprotac", "uniprotac", *EDGE[4:]]],
        "uniprotkb:P1,uniprotkb:P2",
    ),
    "biogrid": ("#ID A\n" + MITAB, {"pmids": [3, 9]}, [[*EDGE[:12], [3, 9], 9606]], MITAB.replace("taxid:1", "x")),
    "mitab": (
        MITAB.replace("\n", ",-" * 7 + ",-,MI:0328(small molecule)\n"),
        {},
        [[*EDGE[:6], 328, "protein", "small molecule", *EDGE[9:]]],
        MITAB.replace("uniprotkb:P1", "P1"),
    ),
    "mentha": (MITAB + MITAB.replace("10090", "9606"), {"taxon": 9606}, [[*EDGE[:4], 9606, *EDGE[5:]]], "a"),
    "inbiomap": (MITAB, {"molecule_type": 250}, [[*EDGE[:5], 250, 250, "gene", "gene", *EDGE[9:]]], "a"),
    "irefindex": ("uidA,uidB\n" + MITAB, {}, [EDGE], "a"),
    "string": (
        "protein1 protein2 combined_score\n9606.ENSP1 9606.ENSP2.x 490\n",
        {},
        [["ensp1", "ensp2.x", "ensembl_pro", "ensembl_pro", 9606, *PROTEINS, [45], [190], [1014], [], 490, 9606]],
        "ENSP1 ENSP2 3",
    ),
    "bioplex": (
        'GeneA,GeneB\n1,2,"P1","P2",a,b,1e-9,0.25,0.75\n',
        {},
        [[*HUMAN, [1], [190], [], [28514442], 1e-9, 0.25, 0.75, 9606]],
        "1,2,P1,P2,a,b,low,0,1",
    ),
    "hint": (
        "P1,P2,,,,,,,5:0018:HT|5:0398:HT|PDB_1:0018:LC\n",
        {"taxon": 9606},
        [[*HUMAN, [18, 398], [], [], [5], 9606]],
        "P1,P2,,,,,,,5",
    ),
    "omnipath": (
        "source,target\nP1,P2,0,1,1,x,IntAct+Other+SIGNOR,7+SIGNOR:8\n",
        {"taxon": 9606, "methods": 1},
        [[*HUMAN, [1], [624], [469, 2214], [7, 8], 9606]],
        "P1,P2,2,0,0,x,,",
    ),
    "dorothea": (
        "tf,confidence,target,mor\nP1,A,P2,-1\n",
        {"taxon": 9606, "id_type": "uniprotac"},
        [[*HUMAN, [], [], [], [], "A", [-1], 9606]],
        "P1,A,P2,up",
    ),
}


def spelt(text):
    return text.translate(str.maketrans(",;", "\t,")).replace("+O", ";O").replace("+S", ";S")


def loaded(source, content, table="t", **options):
    Path("in.txt").write_bytes(content if isinstance(content, bytes) else spelt(content).encode())
    count = Lake("lake").load(source, "in.txt", table, **options)
    rows = Lake("lake").sql(f"USE landing; SELECT * FROM {table}").to_pylist()
    assert count == len(rows)
    return [[*row.values()] for row in rows]


def test_every_source_has_a_test():
    assert {*CASES, "signalink"} == {*SOURCES}


@pytest.mark.parametrize("source", CASES)
def test_a_source_as_it_is_and_as_people_save_it(source):
    text, options, wanted, _ = CASES[source]
    assert loaded(source, text, **options) == wanted
    assert all(path.suffix == ".json" for path in Path("lake/landing_zone").rglob("*.*"))
    saved = "\ufeff" + spelt(text).replace("\n", "\r\n\t\r\n").rstrip()
    assert loaded(source, gzip.compress(saved.encode()), "project.u", **options) == wanted


@pytest.mark.parametrize("source", CASES)
def test_a_bad_line_is_named_and_leaves_no_table(source):
    text, options, _, line = CASES[source]
    with pytest.raises(DataError, match=rf"^in\.txt, line {text.count(chr(10)) + 1}: "):
        loaded(source, text + line, **options)
    assert not len(Lake("lake").tables()) and not [*Path("lake/landing_zone").glob("*")]


def test_exons_and_introns():
    assert [row[4:6] for row in loaded("genes", BED, kind="exon", **GENES)] == [[100, 110], [130, 135], [180, 200]]
    assert [row[4:6] for row in loaded("genes", BED, "u", kind="intron", **GENES)] == [[110, 130], [135, 180]]
    with pytest.raises(DataError, match="line 2: '4' is not the number of block"):
        loaded("genes", BED.replace(",3,", ",4,"), "v", kind="exon", **GENES)


def test_bgee_has_no_score_for_arrays():
    text = "E,Chip ID,Probeset ID,Gene ID,A,N,7,8,9,10,11,Detection flag\ne,c,p,G1,UBERON:1,x,,,,,7.5,present\n"
    with pytest.raises(DataError, match="line 2: 'G1' does not show its species"):
        loaded("bgee", text)
    assert loaded("bgee", text, taxon=1) == [["g1", "ensembl", 1, "x", "bgee", None, 1]]


def test_signalink():
    with closing(sqlite3.connect("s.db")) as database:
        database.executescript("""
            CREATE TABLE node (id, name, tax_id);
            INSERT INTO node VALUES (1, 'Uniprot:P1', 'taxid:9606'), (2, 'Uniprot:P2', 9606);
            CREATE TABLE edge (
                interactor_a_node_id, interactor_b_node_id, interaction_detection_method, interaction_types,
                publication_ids);
            INSERT INTO edge VALUES (1, 2, NULL, 'is_directed:true|MI:0407(direct)', 'pubmed:5|6')""")
        assert loaded("signalink", Path("s.db").read_bytes()) == [[*HUMAN, [], [407], [], [5, 6], 9606]]
        database.executescript("INSERT INTO edge VALUES (1, 3, '', '', '')")
        with pytest.raises(DataError, match="line 2: has an end that is no node"):
            loaded("signalink", Path("s.db").read_bytes(), "u")


@pytest.mark.parametrize("seed", range(3))
def test_a_genome_in_many_chunks(seed, monkeypatch):
    monkeypatch.setattr(lines, "CHUNK_BYTES", 100)
    random = Random(seed)
    length, bases = (
        random.choice([1, 70, 1000]),
        {f"s{n}": random.choices("ACGT", k=random.randrange(3000)) for n in range(4)},
    )
    text = "".join(
        f">{name}\n" + "".join(b + "\n" * (random.random() < 0.02) for b in bases[name]) + "\n" for name in bases
    )
    pieces = [
        (at, "".join(each[at : at + length]), name)
        for name, each in bases.items()
        for at in range(0, len(each), length)
    ]
    assert loaded("genome", text, length=length) == [[len(p), at + 1, at + len(p), p, name] for at, p, name in pieces]


def test_options_and_names_are_checked():
    text, options, wanted, _ = CASES["oma"]
    for changed, message in (({"taxon": "1; DROP"}, "cannot be"), ({"length": 1}, "no option --length")):
        with pytest.raises(UsageError, match=message):
            loaded("oma", text, **options | changed)
    with pytest.raises(UsageError, match="needs --taxon and --to-taxon"):
        loaded("oma", text)
    loaded("oma", text, **options)
    with pytest.raises(GorError, match="exists already"):
        loaded("oma", text, **options)
    declared = "(from_id VARCHAR, from_tax_id INT) WITH (format = 'JSON', partitioned_by = ARRAY['from_tax_id']"
    Lake("lake").sql(f"CREATE TABLE IF NOT EXISTS landing.t {declared}, external_location = 'landing_zone/t')")
    Lake("lake").sql("DROP TABLE landing.t")
    assert len([*Path("lake/landing_zone").rglob("*.json")]) == len(wanted)


@pytest.mark.parametrize("source", CASES)
def test_an_empty_file_is_an_error(source):
    with pytest.raises(DataError, match=r"^in\.txt"):
        loaded(source, "", **CASES[source][1])
