from __future__ import annotations

from collections.abc import Callable
from functools import partial

from gorpy.dialects.gmql import formulas, syntax
from gorpy.dialects.gmql.formulas import Lowered
from gorpy.dialects.gmql.metadata import Attribute, as_exact_number, attribute, partners
from gorpy.dialects.gmql.plan import Dataset, Runner, Sample, stored_of
from gorpy.dialects.gmql.syntax import UNNAMED, Input, Parameters
from gorpy.dialects.tokens import Tokens, mistake
from gorpy.expressions.expression import Condition
from gorpy.expressions.operators import COMPARISONS
from gorpy.formats.gdm.folder import Metadata
from gorpy.streams.context import Context
from gorpy.streams.stream import Stream

Test = Callable[[Metadata], bool]


def select(parameters: Parameters, source: Input, is_stored: bool = False) -> Dataset:
    parameters.allow(UNNAMED, "region", "semijoin", *["parser"] * is_stored)
    schema = source.dataset.schema
    test = parameters.read(UNNAMED, lambda tokens: formulas.logic(tokens, partial(_test, tokens), _combined), None)
    condition = parameters.read("region", partial(formulas.region_condition, schema), None)
    semijoin = parameters.read("semijoin", partial(_semijoin, parameters), None)

    def make(runner: Runner, samples: list[Sample], others: list[Sample] | None = None) -> list[Sample]:
        samples = [sample for sample in samples if test is None or test(sample.metadata)]
        if semijoin and others is not None:
            by, is_in, _ = semijoin
            samples = [
                sample
                for sample, found in zip(samples, partners(samples, others, by), strict=True)
                if bool(found) == is_in and all(each.values(sample.metadata) for each in by)
            ]
        if condition is None:
            return samples
        chosen = [sample._replace(regions=partial(_regions, sample, condition)) for sample in samples]
        return [sample for sample in runner.stored(chosen, schema) if stored_of(sample).rows]

    return Dataset(schema, [source.dataset, *([semijoin[2]] if semijoin else [])], make)


def _regions(sample: Sample, lowered: Lowered, context: Context) -> Stream:
    stream, condition = (
        sample.regions(context),
        Condition(lowered.tree.place, lowered.stream(context), tree=lowered.tree),
    )
    return stream.transform(
        stream.header, lambda batch: batch.filter(condition.test(lowered.rows(batch, sample.metadata)))
    )


def _semijoin(parameters: Parameters, tokens: Tokens) -> tuple[list[Attribute], bool, Dataset]:
    by, is_in = tokens.listed(partial(attribute, tokens)), not tokens.accept("NOT")
    tokens.expect("IN")
    return by, is_in, syntax.variable(tokens, parameters.variables).dataset


def _combined(keyword: str, tests: list[Test]) -> Test:
    if keyword == "NOT":
        return lambda metadata: not tests[0](metadata)
    return lambda metadata: (all if keyword == "AND" else any)(test(metadata) for test in tests)


def _test(tokens: Tokens) -> Test:
    key, symbol, token = attribute(tokens), tokens.expect(*formulas.COMPARISONS), formulas.literal(tokens)
    wanted, compare = as_exact_number(token.text.replace(" ", "")), COMPARISONS[symbol.replace("==", "=")]
    if wanted is None and symbol not in ("==", "!="):
        raise mistake("text can be compared only with == and !=", token.place)

    def passes(value: str) -> bool:
        if wanted is None:
            return (token.text, symbol) == ("*", "==") or bool(compare(value.lower(), token.text.lower()))
        number = as_exact_number(value)
        return symbol == "!=" if number is None else bool(compare(number, wanted))

    return lambda metadata: any(map(passes, key._replace(mode=key.mode.replace("FULL", "")).values(metadata)))
