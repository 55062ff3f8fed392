"""A model as one SQL query. Where a formula has no value, it gives NULL and does not fail."""

from collections.abc import Callable, Sequence
from math import inf

from rosenblatt.exporting.forms import forms_by_column
from rosenblatt.exporting.programs import entries, fraction, may_cancel, notes, refuse_words
from rosenblatt.exporting.sql_query import (
    BREAK,
    DIALECTS,
    DUCKDB,
    POSTGRES,
    Query,
    array,
    case,
    identifier,
    indented,
)
from rosenblatt.model.expression import (
    Axis,
    Bins,
    Call,
    Clipped,
    Constant,
    Expression,
    Filled,
    Lookup,
    Power,
    Product,
    Steps,
    Sum,
    Variable,
    Words,
)
from rosenblatt.model.expression.evaluation import CANCELLED, gross
from rosenblatt.model.expression.nodes import walk
from rosenblatt.model.expression.text import is_reciprocal, joined_terms
from rosenblatt.model.links import Link, Threshold
from rosenblatt.model.model import Model

_MOST_SIDE_BY_SIDE = 100  # An expression may be 1,000 deep, and SQLite takes 127 arguments.
_LONGEST_SUM = 80  # Characters on one line.
# PostgreSQL fails on overflow and underflow. Two factors of exp(-345) still have a product.
_LOWEST_LOG, _HIGHEST_LOG = -345, 709
_PLAIN_EXPONENTS = Constant(2), Constant(3), Constant(4)  # Too small to need a guard.

# A database raises an error outside a function's domain, where NumPy gives NaN or infinity.
_GUARDED = {
    "log": "CASE WHEN {x} > 0 THEN ln({x}) WHEN {x} = 0 THEN -{inf} END",
    "log10": "CASE WHEN {x} > 0 THEN log10({x}) WHEN {x} = 0 THEN -{inf} END",
    "sin": "CASE WHEN abs({x}) < {inf} THEN sin({x}) END",
    "cos": "CASE WHEN abs({x}) < {inf} THEN cos({x}) END",
    "tan": "CASE WHEN abs({x}) < {inf} THEN tan({x}) END",
    "arcsin": "CASE WHEN abs({x}) <= 1 THEN asin({x}) END",
    "arccos": "CASE WHEN abs({x}) <= 1 THEN acos({x}) END",
    "arccosh": "CASE WHEN {x} >= 1 THEN acosh({x}) END",
    "arctanh": "CASE WHEN abs({x}) < 1 THEN atanh({x}) WHEN abs({x}) = 1 THEN {x} * {inf} END",
    "sign": "CASE WHEN abs({x}) <= {inf} THEN 1.0 * sign({x}) END",
}


def to_text(
    model: Model, table: str = "data", dialect: str = "duckdb", keep: str | Sequence[str] = ()
) -> str:
    if dialect not in DIALECTS:
        raise ValueError(f"There is no dialect {dialect!r}. Choose from {', '.join(DIALECTS)}.")
    if not all(table.split(".")):
        raise ValueError(f"{table!r} is no name of a table, such as loans or sales.loans.")
    query = Query(DIALECTS[dialect], table, model.schema.missing, model.schema.names)
    if query.dialect is not DUCKDB:
        refuse_words(model, query.dialect.title, "DuckDB or to python")
    kept = [(name, query.kept(name)) for name in ([keep] if isinstance(keep, str) else keep)]
    answers = _Printer(model, query).answers()
    if taken := [name for name, _ in kept if name in answers]:
        raise ValueError(f"The column {taken[0]!r} cannot be kept: an answer has that name.")
    columns = [f"{value} AS {identifier(name)}" for name, value in [*kept, *answers.items()]]
    comment = "".join(f"-- {line}".rstrip() + "\n" for line in notes(model))
    return f"{comment}{query.text(columns)}\n"


class _Printer:
    def __init__(self, model: Model, query: Query) -> None:
        self.model, self.query, self.dialect = model, query, query.dialect
        self.literal, self.infinity = query.dialect.literal, query.dialect.infinity
        self.columns = {column.name: column for column in model.inputs}
        forms = forms_by_column(model)
        self.cells = {one.name: query.read(one, forms.get(one.name)) for one in model.inputs}

    def answers(self) -> dict[str, str]:
        """Each column of the result, by its name."""
        model, named = self.model, self.query.named
        if model.link is Link.IDENTITY:
            score = self._named(model.plain_trees[0], "score")
            if any(isinstance(node, Power | Call) for node in walk(model.plain_trees[0])):
                score = case([(f"abs({score}) < {self.infinity}", score)])
            return {"prediction": score}

        labels = [self.literal(label) for label in model.classes]
        if len(model.plain_trees) == 1:
            score = self._named(model.plain_trees[0], "score")
            winner = case([(f"{score} > 0", labels[1]), (f"{score} <= 0", labels[0])])
            chances = [f"1 / (1 + {self._exp(sign + score)})" for sign in ("", "-")]
        else:
            titled = list(zip(model.plain_trees, model.classes, strict=True))
            scores = [self._named(tree, f"score {label}") for tree, label in titled]
            top = named(_in_groups(scores, self._greatest), "top score")
            winner = case(zip([f"{score} = {top}" for score in scores], labels, strict=True))
            chances = self._softmax(scores, top) if model.has_probabilities else []
        if not model.has_probabilities:
            return {"prediction": winner}
        if model.threshold:
            winner = self._by_threshold(model.threshold, chances, labels)
        names = [f"probability_{label}" for label in model.classes]
        return {"prediction": winner, **dict(zip(names, chances, strict=True))}

    def _by_threshold(self, threshold: Threshold, chances: list[str], labels: list[str]) -> str:
        k, least = threshold.positive, self.literal(threshold.probability)
        others = [j for j in range(len(labels)) if j != k]
        branches = [(f"{chances[k]} >= {least}", labels[k])]
        if len(others) == 1:
            return case([*branches, (f"{chances[k]} < {least}", labels[others[0]])])
        top = _in_groups([chances[j] for j in others], self._greatest)
        top = self.query.named(top, "top of the others")
        return case([*branches, *((f"{chances[j]} = {top}", labels[j]) for j in others)])

    def _softmax(self, scores: list[str], top: str) -> list[str]:
        odds = [
            self.query.named(self._exp(f"{score} - {top}"), f"odds {label}")
            for score, label in zip(scores, self.model.classes, strict=True)
        ]
        total = self.query.named(_in_groups(odds, _added), "total odds")
        return [f"{one} / {total}" for one in odds]

    def _greatest(self, values: Sequence[str]) -> str:
        return f"{self.dialect.greatest}({', '.join(values)})" if len(values) > 1 else values[0]

    def value(self, tree: Expression) -> str:
        """A sum comes in brackets."""
        match tree:
            case Constant(value):
                return self.literal(float(value))
            case Variable(name):
                return self.cells[name]
            case Filled(name, fill):
                return f"COALESCE({self.cells[name]}, {self.literal(fill)})"
            case Sum(terms):
                return _in_groups([self.value(term) for term in terms], _added)
            case _ if isinstance(tree, Product) or is_reciprocal(tree):
                return self._product(tree)
            case Power(base, exponent):
                return self._power(base, exponent)
            case Call("exp", argument):
                return self._exp(self._named(argument, "exponent"))
            case Call(function, argument) if function in _GUARDED:
                x = self._named(argument, f"inside {function}")
                return _GUARDED[function].format(x=x, inf=self.infinity)
            case Call(function, argument):
                return f"{function.replace('arc', 'a')}({self.value(argument)})"
            case Clipped(argument, low, high):
                x, ends = self._named(argument, "unclipped"), {"<": low, ">": high}
                limits = {side: self.literal(end) for side, end in ends.items() if abs(end) < inf}
                return case(((f"{x} {side} {end}", end) for side, end in limits.items()), x)
            case Lookup(name, _, _, default):
                scores = entries(tree, self.columns[name])
                return self.query.looked_up(self.cells[name], scores, float(default))
            case Words():
                return self._words(tree)
            case Steps(axes, scores):
                return self._steps(axes, [self.literal(float(score)) for score in scores])
        raise TypeError(f"A plain tree holds no {type(tree).__name__}.")

    def _named(self, tree: Expression, title: str) -> str:
        text = self.value(tree)
        if self.dialect is POSTGRES and not isinstance(
            tree, Variable
        ):  # Its literals are decimals.
            text = f"CAST({text} AS float8)"
        return self.query.named(text, title)

    def _product(self, tree: Expression) -> str:
        above, below = fraction(tree)
        text = " * ".join(map(self.value, above))
        for factor in below:
            if self.dialect is DUCKDB:
                text += f" / ({self.value(factor)})"
            else:  # A division by zero can still lead to an answer, as in 1/(1 + K/x).
                x = self._named(factor, "divisor")
                text += f" * {case([(f'{x} = 0', self.infinity)], f'1.0 / {x}')}"
        return text

    def _power(self, base: Expression, exponent: Expression) -> str:
        if exponent == Constant(0.5):
            x = self._named(base, "under root")
            branches = [(f"{x} >= 0", f"sqrt({x})")]
            if may_cancel(base):
                branches.append((f"{x} > {-CANCELLED} * {self.value(gross(base))}", "0.0"))
            return case(branches)
        if self.dialect is not POSTGRES or exponent in _PLAIN_EXPONENTS:
            return f"power({self.value(base)}, {self.value(exponent)})"
        x, n = self._named(base, "base"), self._named(exponent, "exponent")
        size = f"{n} * ln(abs({x}))"
        branches = [
            (f"{x} = 0", case([(f"{n} < 0", self.infinity)], f"power({x}, {n})")),
            (f"{x} < 0 AND {n} <> floor({n})", "NULL"),
            (f"{size} < {_LOWEST_LOG}", "0"),
            (
                f"{size} BETWEEN {_HIGHEST_LOG} AND {self.infinity}",
                f"power(sign({x}), {n}) * {self.infinity}",
            ),
        ]
        return case(branches, f"power({x}, {n})")

    def _exp(self, x: str) -> str:
        if self.dialect is not POSTGRES:
            return f"exp({x})"
        is_large = f"{x} BETWEEN {_HIGHEST_LOG} AND {self.infinity}"  # NaN is above infinity.
        return case([(f"{x} < {_LOWEST_LOG}", "0"), (is_large, self.infinity)], f"exp({x})")

    def _words(self, tree: Words) -> str:
        if tree.pairs:
            raise ValueError(
                f"SQL cannot cut the text in {tree.column!r} into pairs of characters, as the "
                "model does for a script without spaces. Export to python."
            )
        words, scores = (", ".join(map(self.literal, some)) for some in (tree.words, tree.scores))
        score = f"[{scores}][list_position([{words}], word)]"
        return f"COALESCE(list_sum([{score} FOR word IN {self.cells[tree.column]}]), 0)"

    def _steps(self, axes: Sequence[Axis], scores: Sequence[str]) -> str:
        """A CASE for the first axis, and in each of its branches one for the next."""
        if not axes:
            return scores[0]
        if self.dialect is POSTGRES and not (len(axes) == 1 and isinstance(axes[0], Bins)):
            cell = self._place(axes[0])  # It would compile each WHEN, so it gets an array.
            for axis in axes[1:]:
                cell = f"({cell}) * {len(axis)} + {self._place(axis)}"
            return f"({array(scores)})[1 + {cell}]"
        axis, width = axes[0], len(scores) // len(axes[0])
        values = [
            self._steps(axes[1:], scores[i : i + width]) for i in range(0, len(scores), width)
        ]
        if isinstance(axis, Bins):
            return self._binned(axis, values)
        places = entries(axis, self.columns[axis.column])
        by_label = {label: values[int(place)] for label, place in places.items()}
        return self.query.by_text(self.cells[axis.column], by_label, values[-1])

    def _place(self, axis: Axis) -> str:
        if isinstance(axis, Bins):
            return self._binned(axis, [*map(str, range(len(axis)))], "int")
        places = entries(axis, self.columns[axis.column])
        return self.query.looked_up(self.cells[axis.column], places, len(axis) - 1)

    def _binned(self, bins: Bins, values: Sequence[str], kind: str = "float8") -> str:
        x = self.cells[bins.column]
        if bins.part:
            x = self.query.named(self.dialect.date_parts[bins.part].format(x=x), bins.name)
        return self.query.by_size(x, bins.edges, values, kind)


def _added(terms: Sequence[str]) -> str:
    if len(line := joined_terms(list(terms))) <= _LONGEST_SUM:
        return f"({line})"
    later = (joined_terms(["", term]).lstrip() for term in terms[1:])
    return f"({indented([terms[0], *later])}{BREAK})"


def _in_groups(values: Sequence[str], join: Callable[[Sequence[str]], str]) -> str:
    """Join a few at a time, and then the groups, so that no database finds it too deep."""
    while len(values) > _MOST_SIDE_BY_SIDE:
        starts = range(0, len(values), _MOST_SIDE_BY_SIDE)
        values = [join(values[start : start + _MOST_SIDE_BY_SIDE]) for start in starts]
    return join(values)
