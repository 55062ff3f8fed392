"""A table's column names, and how to find a column among them."""

import difflib
import unicodedata
from collections import Counter, defaultdict

from rosenblatt.reading.options import check_width
from rosenblatt.reading.sources.layout import numbered
from rosenblatt.reading.sources.pieces import Source
from rosenblatt.wording import counted, listed, quoted


class Heading:
    """`header` holds the names as they were written, and `names` fills in for empty ones."""

    def __init__(self, source: Source) -> None:
        check_width(source.width)
        self.format, self.lines_above = source.format, source.lines_above
        self.has_header = source.header is not None
        self.header = tuple(" ".join(name.split()) for name in source.header or ())
        places = numbered(source.width)
        given = self.header or places
        self.names = tuple(name or place for name, place in zip(given, places, strict=True))
        if twice := [name for name, n in Counter(self.names).items() if n > 1]:
            raise ValueError(
                f"More than one column is named {listed(twice)}. Rename one or, if the first "
                "row is data, give --no-header."
            )
        self._alike: defaultdict[str, list[int]] = defaultdict(list)
        for j, name in enumerate(self.names):
            self._alike[_loosely(name)].append(j)

    def matching(self, name: str) -> int | None:
        """Find a column by its name: as it is spelt, or else whatever its case and spacing."""
        alike = self._alike.get(_loosely(name), [])
        return (
            alike[0] if len(alike) == 1 else next((j for j in alike if self.names[j] == name), None)
        )

    def places_of(self, first: "Heading", needed: set[int]) -> list[int | None]:
        """Find here each column of the table's first file."""
        if self.has_header != first.has_header:
            raise ValueError(
                f"It has {'a' if self.has_header else 'no'} header, unlike the first file. "
                "If they are alike, say so with --header or --no-header."
            )
        if not self.has_header and self.names != first.names:
            raise ValueError(
                f"It has {counted(len(self.names), 'column')} where the first file has "
                f"{len(first.names)}."
            )
        places = [self.matching(name) for name in first.names]
        if absent := [first.names[j] for j in sorted(needed) if places[j] is None]:
            raise ValueError(f"It lacks columns that the first file has: {listed(absent, 10)}.")
        return places

    def find(self, name: str | int) -> int:
        """Find a column by its name or its number, counted from 1."""
        name = str(name)
        if (j := self.matching(name)) is not None:
            return j
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        if not self.has_header:
            raise ValueError(
                f"There is no column {quoted(name)}. The table was read without a header, so its "
                f"columns go by number, 1 to {len(self.names)}. If it has one, give --header."
            )
        spelt = {_loosely(other): other for other in self.names}
        nearest = difflib.get_close_matches(_loosely(name), spelt, 3, 0.5)
        hint = "The nearest names are" if nearest else "The columns are"
        names = [spelt[other] for other in nearest] or self.names
        raise ValueError(f"There is no column {quoted(name)}. {hint} {listed(names, 12)}.")


def _loosely(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
