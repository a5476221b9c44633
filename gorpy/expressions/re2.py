"""Patterns on whole columns, through Arrow's RE2. It is used only where it must agree with Python's `re`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gorpy.data.arrays import Bools
from gorpy.data.arrow.buffers import bits_of, text_array, text_of
from gorpy.kernels.text.cells import Text
from gorpy.kernels.text.strings import cut

TOKEN = r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P<\w+>|\(\?[\w-]*:|\)[*+{]?|\{,|."


class Re2:
    """A pattern of Python's `re`, rewritten for RE2. The cells must hold only printable ASCII and tabs.

    `pattern` is None if RE2 cannot take it. `captures_alike` says that both engines give its groups the same text, and
    `can_be_empty` that it can match the empty text.
    """

    def __init__(self, python: re.Pattern[str]) -> None:
        self.pattern: str | None = None
        self.captures_alike = True  # the engines differ on a repeated group that can be empty
        tokens = re.findall(TOKEN, python.pattern)
        with suppress(pa.ArrowInvalid, re.error):
            self.can_be_empty = _can_be_empty(tokens)
            flags = "(?i)" if python.flags & re.IGNORECASE else ""
            pattern = f"{flags}(?:{self._with_named_groups(tokens)})"
            if pattern.isascii() and "{," not in tokens and r"\B" not in tokens:
                pc.match_substring_regex(text_array(Text.of([b""]), pa.binary()), pattern)
                self.pattern = pattern

    def _with_named_groups(self, tokens: list[str]) -> str:
        opened, named = [], []
        count = 0
        for at, token in enumerate(tokens):
            captures = token == "(" or token.startswith("(?P<")
            count += captures
            named.append(f"(?P<g{count}>" if captures else token)
            if token[0] == "(":
                opened.append(at)
            elif token[0] == ")":
                inner = tokens[opened.pop() + 1 : at]
                self.captures_alike &= token == ")" or not _can_be_empty(inner)
        return "".join(named)

    def test(self, text: Text, whole: bool) -> Bools:
        """Say whether the pattern matches each whole cell or, unless `whole`, is found anywhere in it."""
        return bits_of(
            pc.match_substring_regex(text_array(text, pa.binary()), self._anchored(whole)).buffers()[1], text.size
        )

    def groups(self, text: Text, numbers: Sequence[int], whole: bool) -> tuple[Bools, list[tuple[Bools, Text]]]:
        """Return which cells match, and for each numbered group the rows where it took part and the text it holds."""
        found = pc.extract_regex_span(
            text_array(text, pa.binary()), self._anchored(whole, "(?P<g0>" if 0 in numbers else "(?:")
        )
        matched = bits_of(found.buffers()[0], text.size)
        groups = []
        for number in numbers:
            field = found.field(f"g{number}")
            took_part = matched & bits_of(field.buffers()[0], text.size)
            spans = np.frombuffer(field.buffers()[2], np.int32, 2 * text.size).reshape(-1, 2).astype(np.int64)
            starts = spans[:, 0] * took_part
            groups.append((took_part, cut(text, starts, starts + spans[:, 1] * took_part)))
        return matched, groups

    def replace(self, text: Text, template: Sequence[str | int], first_only: bool) -> Text:
        """Replace every match in each cell, or only the first, by a template of plain text and group numbers."""
        rewrite = "".join(f"\\{part}" if isinstance(part, int) else part.replace("\\", "\\\\") for part in template)
        pattern = self._anchored(False)
        if first_only:  # Arrow's own limit on replacements loses sight of what stands around a match
            shifted = re.sub(r"\\(.)", lambda m: m[0] if m[1] == "\\" else f"\\{int(m[1]) + 2}", rewrite)
            pattern, rewrite = f"^(.*?)({pattern})", "\\1" + shifted
        changed = pc.replace_substring_regex(
            text_array(text, pa.binary()), pattern, rewrite.encode(errors="surrogateescape")
        )
        return text_of(changed)

    def _anchored(self, whole: bool, opening: str = "(?:") -> str:
        return f"^{opening}{self.pattern})$" if whole else f"{opening}{self.pattern})"


def _can_be_empty(tokens: list[str]) -> bool:
    return bool(re.fullmatch("".join("(?:)" if t in ("^", "$", r"\b", r"\A") else t for t in tokens), ""))
