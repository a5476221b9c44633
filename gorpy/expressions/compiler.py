"""The compiler, which turns an expression's tree into an evaluator of a given form, if it is valid in that form."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from gorpy.data.batch import Batch
from gorpy.data.cells import by_distinct
from gorpy.data.column_types import ColumnType
from gorpy.data.numbers import DECIMAL_COMMA, as_doubles
from gorpy.data.true_values import MIN_NORMAL, MIN_SPARSE, inexact_rows
from gorpy.errors import DataError, ParsingError, Span, suggestion
from gorpy.expressions.copies import Copied
from gorpy.expressions.declaration import Bodies, CallSite, Function, Signature, all_functions, find_function
from gorpy.expressions.operators import compared, negate, operate
from gorpy.expressions.reading import read_as_doubles, read_as_integers, rounded_gaps
from gorpy.expressions.rows import Evaluator, Failure, Form, Misfit, RowSelection, Sources, Values, combine
from gorpy.kernels.text.building import side_by_side
from gorpy.kernels.text.cells import Text
from gorpy.language.scanning import as_bytes
from gorpy.language.tree import Arithmetic, ColumnReference, Comparison, ExpressionNode, FunctionCall, Literal

VALUE_FORMS = (Form.INTEGER, Form.DOUBLE, Form.TEXT)
NUMBER_FORMS = (Form.INTEGER, Form.DOUBLE)


class GapUse(IntEnum):
    """The way that a reading of an expression treats numeric columns with gaps.

    Of several readings, the lowest wins.
    """

    NONE = 0
    COPIED = 1  # as text, which is what GORpipe does
    NUMBER = 2  # as numbers, where text is not valid
    JOINED = 3  # added or ordered as text, which is right only where numbers are not valid


class Compiled(NamedTuple):
    """An expression that has been compiled in one form.

    `run` evaluates it. If its numbers may be copies of cells, `copy` evaluates it as Copied instead. `long` says that
    its integers are labelled as long.
    """

    form: Form
    run: Evaluator
    gaps: GapUse = GapUse.NONE
    long: bool = False
    copy: Evaluator | None = None

    def as_copied(self) -> Evaluator:
        """Give an evaluator whose numbers are Copied, even if they are calculated. Other forms stay as they are."""
        if self.form not in NUMBER_FORMS:
            return self.run
        return self.copy or (lambda rows: Copied(self.run(rows)))


def best(readings: Iterable[Compiled | None]) -> Compiled | None:
    """Return the first valid reading of an expression, unless a later one treats gaps better; None if none is valid."""
    chosen = None
    for reading in readings:
        if reading and reading.gaps <= GapUse.COPIED:
            return reading
        if reading and (chosen is None or reading.gaps < chosen.gaps):
            chosen = reading
    return chosen


class DialectCall(FunctionCall):
    """A call of a function that a dialect supplies itself, and that is therefore not looked up by name."""

    def __init__(self, span: Span, bodies: Bodies, operands: Sequence[ExpressionNode]) -> None:
        super().__init__(span, "", operands)
        self.function = Function("", "", "", bodies)


def function_of(call: FunctionCall) -> Function:
    """Return the function that a call names. An unknown name is a ParsingError that suggests similar ones."""
    function = call.function if isinstance(call, DialectCall) else find_function(call.name)
    if function is None:
        cure = suggestion(call.name, (known.name for known in all_functions())) + "`gorpipe help functions` lists them."
        raise ParsingError(f"There is no function {call.name}.", cure, call.span.part(0, len(call.name)))
    return function


class Compiler:
    """The type checker of an expression, which builds an evaluator for each node and form that is valid.

    `setups` holds the results of the functions' setups, and is shared by all the Compilers of one expression.

    The columns and rounding calls in `widened` are taken as doubles. In those and in `strict`, a value that is read as
    an integer and is not one is a Failure; elsewhere it is a Misfit, and its row is tried again with that widened.
    """

    def __init__(
        self,
        site: CallSite,
        setups: dict[ExpressionNode, object],
        widened: Sources,
        strict: Sources,
    ) -> None:
        self.site, self.schema, self.setups, self.widened, self.strict = site, site.schema, setups, widened, strict
        self._done: dict[tuple[ExpressionNode, Form], Compiled | None] = {}

    def compile(self, node: ExpressionNode, form: Form) -> Compiled | None:
        """Compile a node in the given form, or return None if it is not valid in that form. Results are cached."""
        if (node, form) not in self._done:
            self._done[node, form] = self._compile(node, form)
        return self._done[node, form]

    def _compile(self, node: ExpressionNode, form: Form) -> Compiled | None:
        match node:
            case Literal():
                return _literal(node, form)
            case ColumnReference():
                return self._column(node, form)
            case Arithmetic():
                return self._arithmetic(node, form)
            case Comparison() if form is Form.CONDITION:
                return best(self._comparison(node, sides) for sides in VALUE_FORMS)
            case FunctionCall():
                return self._call(node, form)
        return None

    def _column(self, node: ColumnReference, form: Form) -> Compiled | None:
        column = self.site.current if node.number is None else node.number
        assert column is not None
        kind = ColumnType.DOUBLE if column in self.widened else self.schema.type_of(column)
        has_gaps = kind is ColumnType.GAPS and not node.forced
        if form is Form.TEXT and node.forced in ("", "s"):
            return Compiled(form, lambda rows: rows.column(column).text(), GapUse.COPIED if has_gaps else GapUse.NONE)
        if form not in NUMBER_FORMS or node.forced == "s":
            return None

        def reader(form: Form, read: Evaluator) -> Compiled:
            def run(rows: RowSelection) -> Values:
                return rows.call(node.span, read, rows)

            return Compiled(form, run, copy=lambda rows: Copied.of(rows.column(column), run(rows)))

        is_strict = column in self.widened or column in self.strict
        integers = reader(Form.INTEGER, partial(read_as_integers, self.schema, column, is_strict))
        integers = integers._replace(long=kind is ColumnType.LONG)
        if node.forced == "i":
            return integers if form is Form.INTEGER else _as_double(integers)
        if form is Form.INTEGER:
            fits = column not in self.widened if node.forced else kind in (ColumnType.INTEGER, ColumnType.LONG)
            return integers if fits else None
        if kind is ColumnType.TEXT and not node.forced:
            return None
        gaps = GapUse.NUMBER if has_gaps else GapUse.NONE
        return reader(form, partial(read_as_doubles, self.schema, column))._replace(gaps=gaps)

    def _arithmetic(self, node: Arithmetic, form: Form) -> Compiled | None:
        symbols = node.operators
        unary = len(node.operands) == 1
        valid = {
            Form.INTEGER: "/" not in symbols,
            Form.DOUBLE: True,
            Form.TEXT: not unary
            and set(symbols) == {"+"}
            and not (form is Form.TEXT and self._has_commas(node.operands)),
            Form.CONDITION: symbols == ["("],
        }
        operands = self._all(node.operands, form) if valid[form] else None
        if operands is None:
            return None
        first, *others = (operand.run for operand in operands)

        def run(rows: RowSelection) -> Values:
            if form is Form.TEXT:
                return side_by_side([first(rows), *(other(rows) for other in others)], False)
            values = first(rows)
            if unary:
                return rows.call(node.span, negate, values) if symbols == ["-"] else values
            for symbol, other in zip(symbols, others, strict=True):
                values = rows.call(node.span, operate, symbol, values, other(rows))
            return values

        copy = operands[0].copy if unary else None
        if copy and symbols == ["-"]:
            copy = partial(_negated, copy) if form is Form.DOUBLE else None
        return Compiled(form, run, _gap_use(operands, orders=True), any(operand.long for operand in operands), copy)

    def _comparison(self, node: Comparison, sides: Form) -> Compiled | None:
        if sides is Form.TEXT and node.operator not in ("=", "!=") and self._has_commas(node.operands):
            return None
        operands = self._all(node.operands, sides)
        if operands is None:
            return None
        left, right = operands
        # Two columns with gaps are equal as text, but one is compared with a numeric column as a number.
        orders = node.operator not in ("=", "!=") or not (left.gaps and right.gaps)
        first, second = left.run, right.run
        if sides is Form.DOUBLE and (left.copy or right.copy) and not any(map(_is_ordinary_literal, node.operands)):
            first, second = left.as_copied(), right.as_copied()
        widened = self._comparison(node, Form.DOUBLE) if sides is Form.INTEGER else None

        def run(rows: RowSelection) -> Values:
            try:
                return compared(node.operator, first(rows), second(rows))
            except Misfit as misfit:
                # Settled here, since each test of a column with gaps would double the variants of the whole expression.
                if not (misfit.is_gap and widened):
                    raise
                others, odd = rows.split(misfit)
            pieces = ((others, run), (odd, widened.run))
            return combine(rows.size, [(some, test(rows.narrow(some))) for some, test in pieces if len(some)])

        return Compiled(Form.CONDITION, run, _gap_use(operands, orders))

    def _call(self, node: FunctionCall, form: Form) -> Compiled | None:
        function = function_of(node)
        if function.rounds and form in NUMBER_FORMS:
            return self._rounding(node, function, form)
        chosen = self._best_signature(node, function, form)
        if chosen is None:
            return _as_double(self.compile(node, Form.INTEGER)) if form is Form.DOUBLE else None
        return chosen

    def _best_signature(self, node: FunctionCall, function: Function, form: Form) -> Compiled | None:
        signatures = [Signature(*item) for item in function.signatures.items()]
        return best(self._apply(node, function, each) for each in signatures if each.result is form)

    def _rounding(self, node: FunctionCall, function: Function, form: Form) -> Compiled | None:
        """Compile a call such as ROUND(x) so that it leaves a gap a gap: a Misfit among integers, and else NaN."""
        whole = self._best_signature(node, function, Form.INTEGER)
        number = whole and self.compile(node.operands[0], Form.DOUBLE)
        if whole is None or number is None:
            return whole if form is Form.INTEGER else _as_double(whole)
        gaps_in = partial(rounded_gaps, self.schema, sorted(columns_in(node, self.site.current)), number.run)

        def integers(rows: RowSelection) -> Values:
            values = whole.run(rows)
            if not len(gaps := gaps_in(rows, values)):
                return values
            if node not in self.strict:
                raise Misfit(rows.in_batch(gaps), node, is_gap=True)
            problem = f"{node.operands[0].span.text} is missing, but an integer is needed here"
            raise Failure(gaps, lambda _: problem, "Leave such rows out with WHERE, or test for them with IF.")

        def doubles(rows: RowSelection) -> Copied:
            values = whole.run(rows)
            gaps, numbers = gaps_in(rows, values), Copied(values).as_doubles()
            numbers.values[gaps] = np.nan
            return numbers

        if form is Form.DOUBLE:
            return Compiled(form, lambda rows: doubles(rows).values, whole.gaps, copy=doubles)
        if node in self.widened:
            return None
        return Compiled(form, lambda rows: rows.call(node.span, integers, rows), whole.gaps, whole.long)

    def _apply(self, node: FunctionCall, function: Function, signature: Signature) -> Compiled | None:
        parameters = signature.parameters(len(node.operands))
        if parameters is None or (function.orders and self._has_commas(node.operands)):
            return None
        getters: list[Evaluator] = [lambda rows: rows] if signature.takes_rows else []
        settings: list[Evaluator] = []
        operands, constants = [], list[bytes | float]()
        for parameter, operand in zip(parameters, node.operands, strict=True):
            if parameter == "number":
                if not isinstance(operand, Literal) or isinstance(operand.value, bytes):
                    return None
                constants.append(operand.value)
                continue
            is_text = parameter in ("literal", "setting", "constant")
            compiled = self.compile(operand, Form.TEXT if is_text else Form(parameter.removeprefix("lazy ")))
            if compiled is None or (parameter == "literal" and not isinstance(operand, Literal)):
                return None
            if compiled.form is not Form.CONDITION:
                operands.append(compiled)
            if parameter == "constant":
                constants.append(self._constant(operand, compiled))
            elif is_text and isinstance(operand, Literal):
                getters.append(_always(operand.value))
            elif is_text:
                settings.append(compiled.run)
                getters.append(partial(_first_value, compiled.run))
            else:
                get = compiled.as_copied() if function.copies else compiled.run
                getters.append(_always(get) if parameter.startswith("lazy") else get)
        if function.varies:
            self.site.context.files.mark_unrepeatable()
        if function.setup:
            if node not in self.setups:
                self.setups[node] = function.setup(self.site._replace(span=node.span), *constants)
            getters.insert(0, _always(self.setups[node]))

        def run(rows: RowSelection) -> Values:
            return rows.call(node.span, signature.body, *(get(rows) for get in getters))

        result = Compiled(
            signature.result,
            partial(_for_each_setting, settings, run) if settings else run,
            _gap_use(operands, function.orders),
            function.long or any(operand.long for operand in operands),
        )
        if function.copies and signature.result in NUMBER_FORMS:
            return result._replace(run=lambda rows: result.run(rows).values, copy=result.run)
        return result

    def _has_commas(self, nodes: Sequence[ExpressionNode]) -> bool:
        """Say whether these are all columns of numbers, some with decimal commas.

        Joining or ordering those as text would look like arithmetic, and be wrong.
        """
        columns = [node.number for node in nodes if isinstance(node, ColumnReference) and not node.forced]
        if len(columns) < len(nodes):
            return False
        texts = [at for at in columns if at is not None and self.schema.type_of(at) is ColumnType.TEXT]
        return None not in columns and bool(texts) and all(DECIMAL_COMMA in self.schema.why_text(at) for at in texts)

    def _constant(self, node: ExpressionNode, compiled: Compiled) -> bytes:
        if _reads_row(node):
            raise DataError("This argument must not depend on the row.", "Write it in quotes.", node.span)
        try:
            return _first_value(compiled.run, RowSelection(self.site.context, Batch(1, ())))
        except Failure as failure:
            raise DataError(f"{failure.problem(0)}.", failure.cure, failure.span) from None

    def _all(self, nodes: Sequence[ExpressionNode], form: Form) -> list[Compiled] | None:
        operands = [compiled for node in nodes if (compiled := self.compile(node, form))]
        return operands if len(operands) == len(nodes) else None

    def explain(self, node: ExpressionNode, wanted: Sequence[Form]) -> DataError:
        """Return the error for an expression that is valid in no wanted form, blaming its smallest invalid part."""
        for operand in node.operands:
            if not self._forms(operand):
                return self.explain(operand, list(Form))
        if self._forms(node):
            if Form.CONDITION in wanted:
                return DataError("A condition is needed here, such as x > 0.", "", node.span)
            return DataError("A condition is not a value.", "Write IF(condition,1,0).", node.span)
        kinds = "; ".join(f"{operand.span.text} is {self._describe(operand)}" for operand in node.operands[:8])
        if isinstance(node, FunctionCall):
            function = function_of(node)
            cure = f"{function.usage} takes: " + " | ".join(Signature(*s).shown for s in function.signatures.items())
            return DataError(f"The arguments do not fit {node.name}: {kinds or 'there are none'}.", cure, node.span)
        cure = "Make a number of text with FLOAT(x) or FLOAT(x,default), and text of a number with STR(x) or quotes."
        return DataError(f"The parts of this expression do not go together: {kinds}.", cure, node.span)

    def _forms(self, node: ExpressionNode) -> list[Form]:
        return [form for form in Form if self.compile(node, form)]

    def _describe(self, node: ExpressionNode) -> str:
        names = {Form.INTEGER: "an integer", Form.DOUBLE: "a double", Form.TEXT: "text", Form.CONDITION: "a condition"}
        form = self._forms(node)[0]
        if isinstance(node, ColumnReference) and node.number is not None and form is Form.TEXT:
            return "text" + self.schema.why_text(node.number)
        return names[form]


def _literal(node: Literal, form: Form) -> Compiled | None:
    value = node.value
    if isinstance(value, bytes):
        constant = Text.constant(value, 0)
        return Compiled(form, lambda rows: constant.slice(0, rows.size)) if form is Form.TEXT else None
    if form is Form.DOUBLE:
        doubles = Compiled(form, lambda rows: np.full(rows.size, float(value)))
        written = Text.constant(b"%d" % value if isinstance(value, int) else as_bytes(node.span.text), 1)
        if as_doubles(written).values[0] != float(value) or not len(inexact_rows(written, np.array([float(value)]))):
            return doubles
        return doubles._replace(copy=lambda rows: Copied.of(written.slice(0, rows.size), doubles.run(rows)))
    if form is Form.INTEGER and isinstance(value, int):
        return Compiled(form, lambda rows: np.full(rows.size, value), long=value >= 2**31)
    return None


def _is_ordinary_literal(node: ExpressionNode) -> bool:
    """Say whether a node is a number with which any tie of doubles is a true one, so no cell's text is needed."""
    return isinstance(node, Literal) and not isinstance(node.value, bytes) and MIN_NORMAL <= node.value < MIN_SPARSE


def _negated(copy: Evaluator, rows: RowSelection) -> Copied:
    numbers: Copied = copy(rows)
    return numbers.with_signs_of(-numbers.values)


def _as_double(integers: Compiled | None) -> Compiled | None:
    if integers is None:
        return None
    copied = integers.as_copied()
    return Compiled(
        Form.DOUBLE,
        lambda rows: integers.run(rows).astype(np.float64),
        integers.gaps,
        copy=lambda rows: copied(rows).as_doubles(),
    )


def _gap_use(operands: Sequence[Compiled], orders: bool) -> GapUse:
    use = max((operand.gaps for operand in operands), default=GapUse.NONE)
    return GapUse.JOINED if orders and use is GapUse.COPIED else use


def columns_in(node: ExpressionNode, current: int | None) -> set[int]:
    """Return the numbers of the columns that an expression names. `current` is the one that #rc stands for."""
    if isinstance(node, ColumnReference):
        number = current if node.number is None else node.number
        return set() if number is None else {number}
    return {number for operand in node.operands for number in columns_in(operand, current)}


def _reads_row(node: ExpressionNode) -> bool:
    return isinstance(node, ColumnReference) or any(map(_reads_row, node.operands))


def _first_value(text: Evaluator, rows: RowSelection) -> bytes:
    cells: Text = text(rows.narrow(np.zeros(1, np.int64)))
    return cells[0]


def _for_each_setting(settings: Sequence[Evaluator], run: Evaluator, rows: RowSelection) -> Values:
    values = side_by_side([setting(rows) for setting in settings])
    pieces = [(chosen, run(rows.narrow(chosen))) for _, chosen in by_distinct(values)]
    return pieces[0][1] if len(pieces) == 1 else combine(rows.size, pieces)


def _always(value: object) -> Evaluator:
    return lambda _: value
