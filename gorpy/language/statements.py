"""A script's statements, and the relations that they name."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from gorpy.errors import ParsingError, Span
from gorpy.language.macros import MAX_CHARACTERS, Macros, definition
from gorpy.language.scanning import QUOTED, cut, unquoted

MAX_INCLUDE_DEPTH = 10
MAX_CREATES = 5000
RELATION = rf"{QUOTED}|\[\s*+(?![-+]?\d+\s*\])([^\[\],='\"]+)\]"


class Earlier(NamedTuple):
    """A query whose rows nothing reads: one before the last, or a CREATE whose name a later one takes."""

    query: Span
    after: frozenset[str]  # the CREATEs that stand before it


class Script(NamedTuple):
    """A script's statements, once its DEFs and INCLUDEs have been put in."""

    creates: dict[str, Span]  # by their names, with the brackets
    query: Span
    earlier: Sequence[Earlier] = ()
    has_includes: bool = False

    @property
    def statements(self) -> list[Span]:
        """The queries of all its statements."""
        return [*self.creates.values(), *(each.query for each in self.earlier), self.query]

    def needed_by(self, texts: Iterable[Span]) -> set[str]:
        """Find the CREATEs that these texts read, directly or through others."""
        needed: set[str] = set()
        waiting = list(texts)
        while waiting:
            found = relations_in(waiting.pop().text) & self.creates.keys() - needed
            needed |= found
            waiting += [self.creates[name] for name in found]
        return needed

    def renamed(self, names: Mapping[str, str]) -> Script:
        """Give some CREATEs other names. A name with spaces becomes one word, too."""
        names = {name: names.get(name, name) for name in self.creates}
        return Script(
            {names[name]: with_relations(query, names) for name, query in self.creates.items()},
            with_relations(self.query, names),
            [
                Earlier(with_relations(query, names), frozenset(names.get(name, name) for name in after))
                for query, after in self.earlier
            ],
        )

    def without_unread(self, names: set[str]) -> Script:
        """Drop those of the named CREATEs that no other statement needs."""
        kept = self.creates.keys() - names
        kept |= self.needed_by(
            [self.query, *(each.query for each in self.earlier), *map(self.creates.__getitem__, kept)]
        )
        return self._replace(creates={name: query for name, query in self.creates.items() if name in kept})


def read_script(text: Span, aliases: Mapping[str, str], included: Callable[[Span], Span]) -> Script:
    """Split a script into its CREATEs and queries, after applying its DEFs and INCLUDEs.

    `included` gives the text of the file that an INCLUDE's word names.
    """
    statements = cut(text, ";")
    for depth in range(MAX_INCLUDE_DEPTH + 1):
        statements = _with_definitions_applied(statements, aliases)
        includes = [each for each in statements if _starts_with(each, "include")]
        if not includes:
            break
        if depth == MAX_INCLUDE_DEPTH or sum(len(each.text) for each in statements) > MAX_CHARACTERS:
            problem = f"INCLUDEs nest more than {MAX_INCLUDE_DEPTH} deep, or bring in too much."
            raise ParsingError(problem, "Does a file include itself?", includes[0])
        texts = {each: cut(included(_argument(each)), ";")[:-1] for each in includes}
        statements = [new for each in statements for new in texts.get(each, [each])]
    creates = dict(creation(each) for each in statements if is_creation(each))
    queries = [each for each in statements if not is_creation(each)]
    if not queries:
        raise ParsingError("There is no query.", "End the script with one, as in: gor FILE | top 10")
    if len(creates) > MAX_CREATES:
        raise ParsingError(f"The script has more than {MAX_CREATES} CREATEs.")
    earlier, before = [], set[str]()
    for statement in statements:
        name, query = creation(statement) if is_creation(statement) else (None, statement)
        if name is not None and creates[name] == query:
            before.add(name)
        elif statement is not queries[-1]:
            earlier.append(Earlier(query, frozenset(before)))
    return Script(creates, queries[-1], earlier, has_includes=depth > 0)


def _with_definitions_applied(statements: list[Span], aliases: Mapping[str, str]) -> list[Span]:
    definitions = dict(filter(None, map(definition, statements)))
    if not definitions:
        return statements
    macros = Macros({**aliases, **definitions})
    return [
        new for each in statements if not definition(each) for new in cut(each.with_text(macros.expand(each.text)), ";")
    ]


def _starts_with(statement: Span, keyword: str) -> bool:
    return re.match(rf"{keyword}\s", statement.text[:20], re.IGNORECASE) is not None


def _argument(statement: Span) -> Span:
    words = cut(statement, " ")
    if len(words) != 2 or not unquoted(words[1].text):
        raise ParsingError("INCLUDE takes the name of one file.", "Is a ; missing?", statement)
    return words[1]


def is_creation(statement: Span) -> bool:
    """Say whether a statement is a CREATE."""
    return _starts_with(statement, "create")


def creation(statement: Span) -> tuple[str, Span]:
    """Parse a CREATE into the name of its relation, with the brackets, and its query."""
    found = re.match(r"\w+\s+([^=\[\]\s][^=\[\]]*)=\s*(?=\S)", statement.text)
    if not found:
        raise ParsingError("A CREATE needs a name, = and a query.", "Write: create name = gor FILE;", statement)
    return relation_name(found[1]), statement.part(found.end())


def relation_name(name: str) -> str:
    """Return a relation's name as one word in square brackets, with underscores for its spaces."""
    return f"[{'_'.join(name.split())}]"


def relations_in(text: str) -> set[str]:
    """Find the relations, such as [name], that a text reads, except those that a nested script creates for itself."""
    named = {relation_name(name) for name in re.findall(RELATION, text) if name}
    own = re.findall(rf"{QUOTED}|[(;]\s*(?i:create)\s+([^=\[\]]+)=", text) if named else []
    return named - set(map(relation_name, own))


def with_relations(text: Span, names: Mapping[str, str]) -> Span:
    """Replace each relation that `names` has by the text that it maps to."""
    changed = re.sub(RELATION, lambda found: names.get(relation_name(found[1] or ""), found[0]), text.text)
    return text if changed == text.text else text.with_text(changed)


def dependency_order(creates: Mapping[str, Span]) -> dict[str, set[str]]:
    """Sort CREATEs so that each follows those that it reads, and map it to their names. A cycle is an error."""
    needs = {name: relations_in(query.text) & set(creates) for name, query in creates.items()}
    from graphlib import CycleError, TopologicalSorter

    try:
        return {name: needs[name] for name in TopologicalSorter(needs).static_order()}
    except CycleError as error:
        raise ParsingError(f"The CREATEs read each other in a cycle: {' -> '.join(error.args[1])}.") from error
