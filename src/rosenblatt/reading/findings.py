"""What a pass over a table has shown of its columns' formats and of its rows of totals."""

from collections import defaultdict

from rosenblatt.reading.columns.evidence import Evidence
from rosenblatt.reading.columns.measures import Cell
from rosenblatt.reading.plan import ChunkRows, Plan
from rosenblatt.reading.totals import Ledger


class Findings:
    def __init__(self, plan: Plan) -> None:
        self.plan, self._ledger = plan, Ledger()
        self.totals = self._ledger.totals
        self.evidence: defaultdict[int, Evidence] = defaultdict(Evidence)

    def add(self, read: ChunkRows) -> None:
        """Take the chunks in order."""
        for j, measures in read.measures.items():
            known, name = self.evidence[j], self.plan.columns[j].name
            signs = sorted(measures.signs.items(), key=lambda item: item[1])
            new = {
                sign: Cell.at(read.chunk, row, j, name)
                for sign, row in signs
                if sign not in known.first
            }
            known.absorb(Evidence(new, measures.short_dates, read.extents[j]))
        if self.plan.options.totals != "keep":
            self._ledger.add(read.chunk, read.amounts, read.aside)
        if self.plan.options.totals is None:
            self.totals.check_early()

    def absorb(self, other: "Findings") -> None:
        """Add those of later files."""
        for j, evidence in other.evidence.items():
            self.evidence[j].absorb(evidence)
        self.totals.absorb(other.totals)

    def hints(self, separator: str) -> set[str]:
        """The formats that some column shows. If none shows a decimal mark, the separator hints."""
        plan = self.plan
        shown = (e.shown_format(plan.columns[j], plan.options) for j, e in self.evidence.items())
        hints = {one for one in shown if one}
        return hints if hints & {".", ","} else hints | {f"separator {separator}"}
