"""What the cells of a column show of its format, in all chunks and files, and what follows."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from rosenblatt.model.schema import Column, Kind
from rosenblatt.reading.columns.measures import Cell, Extent, formats_of
from rosenblatt.reading.formats.numbers import MARKS, MINUTES, TIME
from rosenblatt.reading.options import ReadOptions

# How many times farther from zero than all other cells on its side a code must be. With less, an
# income that is capped at 99999 would count as missing.
_FAR_OUTSIDE = 4
_MEANINGS = {
    ".": "a decimal point",
    ",": "a decimal comma",
    "dmy": "the day first",
    "mdy": "the month first",
}
_ASK = {
    Kind.NUMBER: "name the decimal mark with --decimal . or --decimal ,",
    Kind.DATE: "say which comes first with --dates dmy or --dates mdy.",
}
_AGAINST = {".": "separator ;", ",": "separator ,"}  # Where the other decimal mark is usual.
_SCALED = "%", TIME, MINUTES  # Without one of these units, the same digits are another number.


@dataclass
class Evidence:
    """`first` has the first cell that shows each of the signs in `Measures`, for a message."""

    first: dict[str, Cell] = field(default_factory=dict)
    short_dates: set[tuple[int, int]] = field(default_factory=set)
    extent: Extent = field(default_factory=Extent)

    def absorb(self, later: "Evidence") -> None:
        for sign, cell in later.first.items():
            self.first.setdefault(sign, cell)
        self.short_dates |= later.short_dates
        self.extent += later.extent

    def showing(self, sort: str) -> dict[str, Cell]:
        """The signs that start with a word, by what follows it."""
        parts = ((sign.partition(" "), cell) for sign, cell in self.first.items())
        return {rest: cell for (word, _, rest), cell in parts if word == sort}

    def shown_format(self, column: Column, options: ReadOptions) -> str | None:
        """The one format that reads every cell, if the other does not."""
        against, formats = self.showing("not"), formats_of(column, options)
        if len(against) == 2:
            first, second = sorted(against, key=lambda one: one != column.format)
            raise ValueError(
                f"{against[first]} has {_MEANINGS[second]}, but {against[second].short} "
                f"has {_MEANINGS[first]}. Mend the cell that is wrong. To find all such, "
                + _ASK[column.kind]
            )
        left = [one for one in formats if one not in against]
        return left[0] if len(left) == 1 else None

    def settled(self, column: Column, options: ReadOptions, hints: Collection[str]) -> Column:
        """For fitting. `hints` are the formats that the other columns, or the separator, show."""
        chosen, doubts = self.shown_format(column, options) or "", self.showing("doubt")
        hinted = [one for one in formats_of(column, options) if one in hints]
        if doubts and not chosen:
            if len(hinted) == 1:
                chosen = hinted[0]
            elif list(doubts) == ["."] and not hinted and _AGAINST["."] not in hints:
                chosen = "."
            else:
                raise _doubt_error(column, doubts)
        self._check_years(column, options, chosen)
        return replace(column, format=chosen, unit=self._unit(None), last_year=options.last_year)

    def check(self, column: Column, options: ReadOptions, hints: Collection[str]) -> None:
        """For predicting. New rows teach nothing, or one would change the meaning of another."""
        shown, doubts = self.shown_format(column, options), self.showing("doubt")
        used, *other = formats_of(column, options)
        if doubts and shown and shown != used and (column.format or used == "."):
            raise ValueError(
                f"{self.first[f'not {used}']} has {_MEANINGS[shown]}, where the model reads "
                f"{_MEANINGS[used]}, and {next(iter(doubts.values())).short} could have "
                f"either. Mend the cell that is wrong, or {_ASK[column.kind]}"
            )
        is_known = column.format or list(doubts) == ["."]
        is_hinted_against = not shown and any(one in hints for one in (*other, _AGAINST.get(used)))
        if doubts and (is_hinted_against or not is_known):
            raise _doubt_error(column, doubts)
        self._check_years(column, options, column.format or shown or used, not column.format)
        self._unit(column.unit)

    def codes(self) -> dict[float, int]:
        """The runs of nines that are repeated far outside the other numbers, with their counts."""
        low, high, found = self.extent.low, self.extent.high, {}
        for code, count in sorted(self.extent.nines.items(), key=lambda item: abs(item[0])):
            is_far = not _FAR_OUTSIDE * min(low, 0) <= code <= _FAR_OUTSIDE * max(high, 0)
            if is_far and count > 1 and low < high:
                found[code] = count
            else:
                low, high = min(low, code), max(high, code)
        return found

    def _unit(self, in_training: str | None) -> str:
        """A currency's sign may be on some cells only. Any other two units are refused."""
        if {"three parts", "two long parts"} <= self.first.keys():
            raise ValueError(
                f"{self.first['two long parts']} could be minutes or hours, beside "
                f"{self.first['three parts'].short}. Give each time all three parts."
            )
        cells = self.showing("unit")
        units = [*cells] if in_training is None else [in_training, *cells.keys() - {in_training}]
        if not any(unit in _SCALED for unit in units):
            units = [unit for unit in units if unit]
        if len(units) > 1:
            usual, odd = units[:2]
            where = "training" if usual == in_training else cells[usual].short
            has = f"has no {usual} sign" if usual == "%" and not odd else f"is {_written(odd)}"
            raise ValueError(
                f"{cells[odd]} {has}, unlike {where}, which is {_written(usual)}. "
                "Write all the cells in one way."
            )
        return units[0] if units else ""

    def _check_years(
        self, column: Column, options: ReadOptions, order: str, is_open: bool = True
    ) -> None:
        if "century" in self.first and not (options.last_year or column.last_year):
            raise ValueError(
                f"{self.first['century']} could be in either of two centuries. Give the latest "
                "year that the dates can have, such as --last-year 2030 or --last-year 2068."
            )
        if is_open and self.short_dates and order == "dmy" and not options.dates:
            firsts, lasts = zip(*self.short_dates, strict=True)
            # Days vary more than years do, and dashes are usual with the year first.
            is_likely = max(firsts) - min(firsts) <= max(lasts) - min(lasts)
            if 1 <= min(lasts) <= max(lasts) <= 31 and (is_likely or "short date -" in self.first):
                raise ValueError(
                    f"{next(iter(self.showing('short').values()))} could have the day or the year "
                    "first. Say which with --dates dmy or --dates ymd."
                )


def _doubt_error(column: Column, doubts: dict[str, Cell]) -> ValueError:
    is_number = not doubts.keys().isdisjoint(MARKS)
    what = "a decimal mark or a thousands mark" if is_number else "the day or the month first"
    advice = _ASK[column.kind]
    return ValueError(
        f"{next(iter(doubts.values()))} could have {what}. {advice[0].upper()}{advice[1:]}"
    )


def _written(unit: str) -> str:
    return unit if unit == TIME else f"in {unit}" if unit else "a bare number"
