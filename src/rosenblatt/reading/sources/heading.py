"""A table's column names, and how to find a column among them."""

import difflib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from rosenblatt.reading.options import check_width
from rosenblatt.wording import counted, listed, quoted


class Heading:
    """`header` holds the names as they were written, and `names` fills in for empty ones."""

    def __init__(
        self, header: Sequence[str] | None, width: int, units: Mapping[int, str] | None = None
    ) -> None:
        check_width(width)
        self.units = units or {}
        self.has_header = header is not None
        self.header = tuple(" ".join(name.split()) for name in header or ())
        places = numbered(width)
        given = self.header or places
        self.names = tuple(name or place for name, place in zip(given, places, strict=True))
        if twice := [name for name, n in Counter(self.names).items() if n > 1]:
            raise ValueError(
                f"More than one column is named {listed(twice)}. Rename one. If the first row "
                "is data give --no-header, and if the names are in the next give --skip 1."
            )
        self._alike: defaultdict[str, list[int]] = defaultdict(list)
        for j, name in enumerate(self.names):
            self._alike[loosely(name)].append(j)

    def matching(self, name: str, others: Collection[str] = ()) -> int | None:
        """Find a column by its exact name, or else whatever its case and spacing.

        A column that has the name of one of the `others` is theirs, so that T never stands for t.
        """
        alike = self._alike.get(loosely(name), [])
        exact = [j for j in alike if self.names[j] == name]
        found = exact or [j for j in alike if self.names[j] not in others]
        return found[0] if len(found) == 1 else None

    def places_of(self, first: "Heading", needed: Collection[int]) -> dict[int, int]:
        """Find here the columns of the table's first file."""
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
        places = self.places(first.names)
        if absent := [first.names[j] for j in sorted(needed) if j not in places]:
            raise ValueError(f"It lacks columns that the first file has: {listed(absent, 10)}.")
        self.check_units({places[j]: first.units.get(j, "") for j in needed}, "the first file")
        return places

    def check_units(self, expected: Mapping[int, str], owner: str) -> None:
        for j, unit in expected.items():
            if unit and (own := self.units.get(j)) and own != unit:
                raise ValueError(
                    f"{quoted(self.names[j])} is in {quoted(own)}, where {owner} has "
                    f"{quoted(unit)}. Convert the column or, if these are one, spell them alike."
                )

    def places(self, names: Sequence[str]) -> dict[int, int]:
        """For each of the names that is here, by its own place, the place here."""
        others = set(names)
        found = {j: self.matching(name, others) for j, name in enumerate(names)}
        uses = Counter(found.values())
        return {j: place for j, place in found.items() if place is not None and uses[place] == 1}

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
        spelt = {loosely(other): other for other in self.names}
        nearest = difflib.get_close_matches(loosely(name), spelt, 3, 0.5)
        hint = "The nearest names are" if nearest else "The columns are"
        names = [spelt[other] for other in nearest] or self.names
        raise ValueError(f"There is no column {quoted(name)}. {hint} {listed(names, 12)}.")


def loosely(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().removeprefix("#").split())


def numbered(width: int) -> tuple[str, ...]:
    """Name the columns of a table that has no header."""
    return tuple(f"column {j + 1}" for j in range(width))
