"""A table of edges from parents to children, such as an ontology."""

from __future__ import annotations

from collections.abc import Iterator

from gorpy.data.cells import in_case
from gorpy.errors import DataError, excerpt
from gorpy.execution.stream import Stream

MAX_DEPTH = 20


class Graph:
    """A directed graph, read from a table whose first two columns are parents and children.

    With `ignore_case`, nodes are known by their names in upper case.
    """

    def __init__(self, table: Stream, ignore_case: bool) -> None:
        if len(table.schema) < 2:
            raise DataError("The table of edges needs two columns: a parent and a child.")
        self.children: dict[bytes, dict[bytes, None]] = {}
        self.spellings: dict[bytes, bytes] = {}  # of the children
        for batch in table.batches():
            parents, children = batch.text(0), batch.text(1)
            keys = [(in_case(nodes, True) if ignore_case else nodes).values() for nodes in (parents, children)]
            for parent, child, spelling in zip(*keys, children.values(), strict=True):
                self.children.setdefault(parent, {})[child] = None
                self.spellings.setdefault(child, spelling)

    def __contains__(self, node: bytes) -> bool:
        return node in self.children or node in self.spellings

    def spelling(self, node: bytes) -> bytes:
        """Return the name to print for a node: as the table wrote it for a leaf, and otherwise unchanged."""
        return node if node in self.children else self.spellings[node]

    def levels(self, node: bytes, max_distance: int = MAX_DEPTH) -> Iterator[list[bytes]]:
        """Yield the node, then its children, and so on down to `max_distance`, with no repeats within a level.

        If `max_distance` is MAX_DEPTH or more, a path of more than MAX_DEPTH edges is an error.
        """
        level = [node]
        last = (
            MAX_DEPTH + 1 if max_distance == MAX_DEPTH else max_distance
        )  # one level more shows whether a path is too long
        for distance in range(last + 1):
            if distance > MAX_DEPTH:
                raise DataError(f"A path below {excerpt(node)} has more than {MAX_DEPTH} edges.", "Is there a cycle?")
            yield level
            level = list({child: None for parent in level for child in self.children.get(parent, ())})
            if not level:
                return
