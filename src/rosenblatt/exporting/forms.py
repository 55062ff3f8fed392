"""The forms that a category's values can take, for exports that cannot run `Values.find`."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf, isfinite, nextafter
from typing import Self

import numpy as np

from rosenblatt.exporting.programs import known_values
from rosenblatt.model.categories import MISSING, Span, Values, key, number_in, seconds_in, tidy
from rosenblatt.model.expression import Levels, Lookup
from rosenblatt.model.model import Model
from rosenblatt.model.schema import Column, Kind

SPACES = "\t\n\r\u00a0\u202f\u3000"
"""An export makes each a plain space, and trims and joins the spaces, before it seeks a form."""
NUMBER = r"[-+]?([0-9]{1,40}([.][0-9]{0,40})?|[.][0-9]{1,40})([eE][-+]?[0-9]{1,2})?"
"""What an export can cast to a float, with no fear of overflow."""
_AS_SPACES = dict.fromkeys(map(ord, SPACES), " ")


@dataclass(frozen=True)
class Forms:
    """Each gives one of the `values`. An export tries them in this order."""

    values: tuple[str, ...]
    exact: dict[str, str]
    any_case: dict[str, str]
    """By the lower case. Some databases lower only A to Z, so other capitals are `exact` too."""
    numbers: list[Span]
    dates: list[Span]
    written: dict[str, str]
    """The usual texts of those numbers and dates, for an export that cannot parse them."""

    @classmethod
    def of(cls, column: Column, model: Model) -> Self:
        """Texts are only proposed here. `Values` says what each stands for."""
        known = Values(known_values(column, model), MISSING.union(model.schema.missing))
        seen = [*known.values, *(spelling for spelling, _ in column.spellings)]
        stems = [*seen, *(f"{one}." for one in known.values), *known.by_key, *sorted(known.marks)]
        proposed = dict.fromkeys(text for stem in stems for text in _likely_texts(stem))
        found = {text: value for text in proposed if (value := known.find(text)) is not None}
        # A database would read the whole numbers near one this large as the same float.
        numbers = [span for span in known.numbers if span.low < span.high or abs(span.low) < 2**53]
        measured = {span.value for span in (*numbers, *known.dates)}

        exact, any_case, written = {value: value for value in known.values}, {}, {}
        for text, value in found.items():
            cases = {text.lower(), text.upper(), text.swapcase()}
            if value in measured and known.by_size(text) == value:
                written[text] = value
            elif len(cases) > 1 and {known.find(case) for case in cases} == {value}:
                any_case[text.lower()] = value
                if not text.isascii():
                    exact[text] = value
            else:
                exact[text] = value
        return cls(tuple(known.values), exact, any_case, numbers, known.dates, written)

    @cached_property
    def codes(self) -> dict[str | None, int]:
        """Each value's place among the `values`, from 1. Any other cell is None, and has 0."""
        return {value: code for code, value in enumerate([None, *self.values])}

    def scores(self, lookup: Lookup) -> list[float]:
        """The score of each code."""
        score_of = dict(zip(lookup.values, lookup.scores, strict=True))
        return [lookup.default, *(score_of.get(value, lookup.default) for value in self.values)]

    def places(self, levels: Levels) -> list[int]:
        """The place of each code."""
        place_of, last = dict(zip(levels.values, levels.places, strict=True)), len(levels) - 1
        return [last, *(place_of.get(value, last) for value in self.values)]


def forms_by_column(model: Model) -> dict[str, Forms]:
    return {one.name: Forms.of(one, model) for one in model.inputs if one.kind is Kind.CATEGORY}


def as_bins(spans: Sequence[Span]) -> tuple[list[float], list[str | None]]:
    """Edges that belong to the bin below them, and each bin's value, or None between spans."""
    edges = [edge for low, high, _ in spans for edge in (nextafter(low, -inf), high)]
    return edges, [None, *(value for span in spans for value in (span.value, None))]


def _likely_texts(spelling: str) -> Iterator[str]:
    yield " ".join(filter(None, spelling.translate(_AS_SPACES).split(" ")))
    text = tidy(spelling)
    if isfinite(x := number_in(key(text))):
        with np.errstate(over="ignore"):
            single = np.float32(x)
        yield from (text, repr(x), f"{x:.15g}", f"{x:.15G}", f"{x:+.15g}")
        yield from (np.format_float_positional(x, trim="-"), str(single), repr(float(single)))
    elif isfinite(seconds := seconds_in(text)):
        moment = str(np.datetime64(round(seconds), "s"))
        yield from (text, moment.removesuffix("T00:00:00"))
        for zone in "", "Z", "+00:00":
            yield from (moment + zone, moment.replace("T", " ") + zone)
    else:
        for case in text, text.lower(), text.upper(), text.title(), text.capitalize():
            yield from (case, unicodedata.normalize("NFD", case))
