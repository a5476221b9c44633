"""The DAGMAP command, which looks up descendants in a directed acyclic graph."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from gorpy.commands.call import Call
from gorpy.commands.declaration import Command
from gorpy.commands.inputs import open_lookup
from gorpy.commands.lookups.multimap import row_for_each
from gorpy.data.arrays import bounds_of
from gorpy.data.cells import in_case
from gorpy.data.lists import Lists
from gorpy.errors import DataError, excerpt
from gorpy.execution.seeker import PassThroughSeeker
from gorpy.execution.stream import Stream, Task
from gorpy.kernels.relational.keys import KeyTable
from gorpy.kernels.text.building import stack
from gorpy.kernels.text.cells import Text
from gorpy.operators.graph import MAX_DEPTH, Graph
from gorpy.plan.contract import ARGUMENTS, ROW_WISE
from gorpy.plan.words import Option

MAX_PATHS = 10_000_000  # of one length, from one node


def dagmap(call: Call) -> Stream:
    """Repeat each row for its key's node and for each descendant, or with -dp for each path."""
    columns, with_paths = call.columns("-c"), call.has("-dp")
    if not columns:
        raise call.misuse("The key is needed: give -c.")
    edges = open_lookup(call.context, call.arguments[0])
    max_distance, separator = call.integer("-dl", MAX_DEPTH, least=0), call.cell("-ps", b"->")
    missing = b"\t".join([call.cell("-m"), b"-1", call.cell("-m")][: 2 + with_paths])

    def tasks() -> Iterator[Task]:
        graph = Graph(edges, call.has("-cis"))

        @lru_cache(100_000)
        def below(node: bytes) -> Text:
            if node not in graph:
                return Text.of([missing] if call.has("-m") else [])
            return Text.of(
                list(
                    _paths(graph, node, max_distance, separator)
                    if with_paths
                    else _descendants(graph, node, max_distance)
                )
            )

        for batch in call.stream.batches():
            cells, keys = batch.text(columns[0]), KeyTable()
            numbers = keys.add(in_case(cells, upper=True) if call.has("-cis") else cells)
            found = [below(node) for node in keys.keys().values()]
            lists = Lists(stack(found), bounds_of(np.array([each.size for each in found])))
            yield from row_for_each(lists, 2 + with_paths, None)(batch.fitted(), numbers)

    names = ["DAG_node", "DAG_dist"]
    if with_paths:
        names.append("DAG_path")
    return call.stream.derive(
        call.schema.rebuilt([*call.schema.columns, *names]),
        tasks(),
        PassThroughSeeker([call.stream.seeker], len(call.schema)),
    )


def _descendants(graph: Graph, node: bytes, max_distance: int) -> Iterator[bytes]:
    for distance, level in enumerate(graph.levels(node, max_distance)):
        yield from (b"%s\t%d" % (graph.spelling(each), distance) for each in level if each)


def _paths(graph: Graph, node: bytes, max_distance: int, separator: bytes) -> Iterator[bytes]:
    paths = [(node, node)]
    for distance, _ in enumerate(list(graph.levels(node, max_distance))):
        if distance:
            if sum(len(graph.children.get(end, ())) for end, _ in paths) > MAX_PATHS:
                raise DataError(
                    f"There are over {MAX_PATHS} paths below {excerpt(node)}.", "Leave out -dp, or give -dl."
                )
            steps = ((child, path) for end, path in paths for child in graph.children.get(end, ()))
            paths = [(child, path + separator + graph.spelling(child)) for child, path in steps]
        yield from (b"%s\t%d\t%s" % (graph.spelling(end), distance, path) for end, path in paths if end)


COMMAND = Command(
    "DAGMAP -c column lookup [options]",
    f"""Each row once for its key's node in a graph, and once for each descendant, with DAG_node and DAG_dist.

    The lookup's first two columns are parents and children. A descendant comes once for each distance at which it is
    reached. A path of more than {MAX_DEPTH} edges is an error, which is how a cycle shows.""",
    dagmap,
    arguments=(1, 1),
    options=[
        Option("-c column", "The key."),
        Option("-dp", "Append DAG_path, and give a row for each path."),
        Option("-ps text", "What separates a path's nodes; -> by default."),
        Option("-dl n", "Go no further than this distance."),
        Option("-m text", "Keep rows whose key is no node, with this text and the distance -1."),
        Option("-cis", "Ignore case. Nodes that have children are printed in upper case."),
    ],
    contract=ROW_WISE.reading(ARGUMENTS),
    examples=["norrows 1 | calc Term 'Nervous system' | dagmap -c Term phenotypes.tsv -dp"],
)
