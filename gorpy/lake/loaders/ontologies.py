"""The terms of an OBO file, each with all that lie above and below it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from gorpy.errors import DataError, excerpt
from gorpy.lake.loaders.declaration import Loaded, LoaderInput, LoaderSource
from gorpy.lake.loaders.lines import lines_of

Term = dict[str, list[str]]
Graph = dict[str, list[str]]

PART_OF = r"(part_of|BFO:0000050)\b\s*"
LISTS = ["alt_ids", "direct_parents", "direct_children", "all_parents", "all_children"]


def ontology(is_go: bool, given: LoaderInput) -> Loaded:
    """Load OBO files as a row for each term, with its parents, children, ancestors and descendants.

    With `is_go`, the ids lose their prefix GO: and leading zeros, and there are columns for their type and namespace.
    """
    terms: dict[str, Term] = defaultdict(lambda: defaultdict(list))
    for stanza in (stanza for name in given.files for stanza in _terms(given, name, is_go)):
        for key, values in stanza.items():  # in OBO, the stanzas with one id are one term
            terms[stanza["id"][0]][key] += values
    parents, children = defaultdict(list), defaultdict(list)
    for name, term in terms.items():
        parents[name] = [*dict.fromkeys(term["is_a"] + term["part_of"])]
        for parent in parents[name]:
            children[parent].append(name)
    texts = {"id": [*terms], "name": ["".join(term["name"][:1]) for term in terms.values()]}
    if is_go:
        texts |= {
            "id_type": ["go"] * len(terms),
            "namespace": ["".join(term["namespace"][:1]) for term in terms.values()],
        }
    lists = [
        [[*dict.fromkeys(term["alt_id"])] for term in terms.values()],
        *([graph[name] for name in terms] for graph in (parents, children)),
    ]
    lists += [[_reachable(graph, name) for name in terms] for graph in (parents, children)]
    arrays = [pa.array(each, pa.string()) for each in texts.values()]
    arrays += [pa.array(each, pa.list_(pa.string())) for each in lists]
    columns = dict.fromkeys(texts, "VARCHAR") | dict.fromkeys(LISTS, "ARRAY(VARCHAR)")
    return Loaded(columns, "", [pa.record_batch(arrays, [*columns])])


def _reachable(graph: Graph, start: str) -> list[str]:
    seen, found = {start}, [start]
    for name in found:
        new = [each for each in graph[name] if each not in seen]
        found += new
        seen.update(new)
    return found[1:]


def _terms(given: LoaderInput, name: str, is_go: bool) -> Iterator[Term]:
    terms: list[tuple[int, Term]] = []
    is_in_term = False
    for lines in lines_of(given, name):
        for number, line in zip(lines["number"].to_pylist(), lines["line"].to_pylist(), strict=True):
            if line.startswith("!"):
                continue
            key, colon, value = map(str.strip, line.partition(":"))
            if key.startswith("["):
                is_in_term = key == "[Term]"
                if is_in_term:
                    terms.append((number, defaultdict(list)))
            elif is_in_term:
                if key == "relationship" and (found := re.match(PART_OF, value)):
                    key, value = "part_of", value[found.end() :]
                is_id, word = key in ("id", "alt_id", "is_a", "part_of"), re.match(r"[^\s!{]*", value.lower())
                if not colon or (is_id and not (word and word[0])):
                    raise DataError(f"{name}, line {number}: '{excerpt(line, 100)}' is not a tag and its value.")
                if is_id and word:
                    value = re.sub(r"^go:0*(?=\d)", "", word[0]) if is_go else word[0]
                terms[-1][1][key].append(re.sub(r"\\(.)|\s+!\s.*", r"\1", value) if key == "name" else value)
    if not terms:
        raise DataError(f"{name} has no [Term], so it is not an OBO file.")
    for number, term in terms:
        if len(term["id"]) != 1:
            raise DataError(f"{name}, line {number}: this term does not have one id.")
        yield term


SOURCES = {
    "go": LoaderSource("the Gene Ontology, as OBO", partial(ontology, True)),
    "uberon": LoaderSource("Uberon or another ontology, as OBO", partial(ontology, False)),
}
