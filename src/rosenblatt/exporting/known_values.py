"""A category's values and their spellings, listed for targets that cannot tidy text themselves."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from rosenblatt.exporting.scorer import Scorer
from rosenblatt.model.expression import Levels, Lookup, Steps
from rosenblatt.model.expression.walking import walk
from rosenblatt.reading import MISSING, Column, ReadOptions, by_spelling_key, spelling_key, tidy

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class KnownValues:
    """A cell's code is its value's place among the `values`, from 1. Any other cell has 0."""

    values: tuple[str, ...]
    exact: dict[str, int]
    """The code of each spelling."""
    any_case: dict[str, int]
    """For a cell that is not in `exact`, the code of its lower case."""

    @classmethod
    def of(cls, column: Column, scorer: Scorer) -> Self:
        """Spellings are merged as `predict` merges them."""
        in_trees = dict.fromkeys(_spellings_in_trees(column.name, scorer))
        values = column.values or tuple(in_trees)
        marks = MISSING | ReadOptions(missing=scorer.missing).marks
        code_of = {value: code for code, value in enumerate(values, 1)}
        alike = {key: code_of[value] for key, value in by_spelling_key(values).items()}

        def code(spelling: str) -> int:
            text = spelling if spelling in code_of else tidy(spelling, marks)
            return code_of.get(text) or alike.get(spelling_key(text), 0)

        respelt = [spelling for value in values for spelling in likely_spellings(value)]
        likely = [*values, *in_trees, *respelt, *sorted(marks)]
        exact = {spelling: code(spelling) for spelling in likely if code(spelling)}
        any_case = {}
        for spelling in exact:
            cases = spelling.lower(), spelling.upper(), spelling.swapcase()
            found = {code(case) for case in cases if case not in code_of}
            if len(found) == 1 and 0 not in found:
                any_case[spelling.lower()] = found.pop()
        needed = {one: exact[one] for one in exact if any_case.get(one.lower()) != exact[one]}
        return cls(values, code_of | needed, any_case)

    def scores(self, lookup: Lookup) -> list[float]:
        """The score of each code."""
        score_of = dict(zip(lookup.values, lookup.scores, strict=True))
        return [lookup.default, *(score_of.get(value, lookup.default) for value in self.values)]

    def places(self, levels: Levels) -> list[int]:
        """The place of each code."""
        place_of, last = dict(zip(levels.values, levels.places, strict=True)), len(levels) - 1
        return [last, *(place_of.get(value, last) for value in self.values)]


def likely_spellings(value: str) -> list[str]:
    """Those that `predict` takes for this value, apart from case: "yes." for yes, and +2 for 2."""
    key = spelling_key(value)
    stems = [key, unicodedata.normalize("NFC", key), value]
    forms = [*stems, *(f"{stem}." for stem in stems), f"{key}.0", f"+{key}"]
    if _ISO_DATE.fullmatch(key):
        forms.append(f"{key} 00:00:00")
    return [form for form in dict.fromkeys(forms) if spelling_key(form) == key]


def _spellings_in_trees(column: str, scorer: Scorer) -> Iterator[str]:
    for node in (node for tree in scorer.scores for node in walk(tree)):
        for part in node.axes if isinstance(node, Steps) else (node,):
            if isinstance(part, Lookup | Levels) and part.column == column:
                yield from part.values
