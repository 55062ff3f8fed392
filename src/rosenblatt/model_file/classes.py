"""The only classes that a model file can hold."""

from pkgutil import resolve_name

import rosenblatt

# The name in the file → where the class lives today. Saved files depend on the names, so when a
# class moves or is renamed, change only the right-hand side. Public classes need no line.
HOMES = {
    **{name: f"rosenblatt:{name}" for name in rosenblatt.__all__ if name[0].isupper()},
    "Averager": "rosenblatt.estimators.averaging.averager:Averager",
    "Candidate": "rosenblatt.search.results:Candidate",
    "Columns": "rosenblatt.estimators.linear.named:NamedColumns",
    "Exponent": "rosenblatt.search.readout:Exponent",
    "Factor": "rosenblatt.formula:Factor",
    "History": "rosenblatt.estimators.textbook.history:History",
    "KernelMachine": "rosenblatt.rules.kernel.space:Machine",
    "KernelSpace": "rosenblatt.rules.kernel.space:Space",
    "LeastSquares": "rosenblatt.estimators.least_squares:LeastSquares",
    "QuadraticPolynomial": "rosenblatt.rules.quadratic:Polynomial",
    "Ranges": "rosenblatt.estimators.ranges:Ranges",
    "Sign": "rosenblatt.formula:Sign",
    "SquareLearner": "rosenblatt.rules.square.training:TrainingState",
    "SquarePace": "rosenblatt.rules.square.pace:Pace",
    "SquareScale": "rosenblatt.rules.square.whitening:Whitening",
    "SquareSpread": "rosenblatt.rules.square.whitening:Moments",
    "SquareStop": "rosenblatt.rules.square.training:SquareStop",
    "SquareTrajectory": "rosenblatt.rules.square.run:Trajectory",
    "StopReason": "rosenblatt.estimators.textbook.history:StopReason",
    "TableColumn": "rosenblatt.reading.schema:Column",
    "TableColumnReport": "rosenblatt.tables.report:ColumnReport",
    "TableColumnEffect": "rosenblatt.tables.report:ColumnEffect",
    "TablePart": "rosenblatt.tables.report:Part",
    "TableEncoder": "rosenblatt.tables.encoding:Encoder",
    "TableEntrant": "rosenblatt.tables.report:Entrant",
    "TableExponent": "rosenblatt.tables.report:FreeExponent",
    "TableKind": "rosenblatt.reading.options:Kind",
    "TableSchema": "rosenblatt.reading.schema:Schema",
    "TableLaw": "rosenblatt.tables.report:Law",
    "TableReport": "rosenblatt.tables.report:Report",
    "TableRunnerUp": "rosenblatt.tables.report:RunnerUp",
    "TableStanding": "rosenblatt.tables.report:Standing",
    "TableWeight": "rosenblatt.tables.report:Weight",
    "Term": "rosenblatt.formula:Term",
    "Verdict": "rosenblatt.search.verdicts.verdict:Verdict",
}


class UnknownClassError(LookupError):
    """A file names a class that this version lacks."""


def class_named(name: str) -> type:
    """Import the class that a file calls `name`."""
    if name not in HOMES:
        raise UnknownClassError(name)
    return resolve_name(HOMES[name])


def name_of(cls: type) -> str | None:
    """Find what files call a class. A subclass has no name: it would load as its parent."""
    for name, home in HOMES.items():
        if home.endswith(f":{cls.__name__}") and class_named(name) is cls:
            return name
    return None
