"""A formula that a user wants fitted. Names that are columns are inputs, and others parameters."""

from collections.abc import Collection
from difflib import SequenceMatcher

from rosenblatt.inference.program import MAX_PARAMETERS
from rosenblatt.model.expression import Expression, Filled, Lookup, Words, columns_of, parse
from rosenblatt.model.expression.text import quoted
from rosenblatt.model.expression.walking import parameters_of, walk
from rosenblatt.wording import listed

MAX_LENGTH = 5_000
# A name is a near miss if it shares this much with a column's: "conc" and "cnoc", but not "b1" and
# "x1". Names under three letters differ in case on purpose, as T and t do.
_ALIKE, _SHORTEST_COMPARED = 0.75, 3


def parse_hypothesis(text: str, columns: Collection[str]) -> Expression:
    """The text is read, never run. `y = …` is refused with the reason."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"The formula is longer than the limit of {MAX_LENGTH:,} characters.")
    try:
        expression = parse(text, columns)
    except ValueError as error:
        if "=" in text or "~" in text:
            raise ValueError(f"Give only the right-hand side of the formula. {error}") from None
        raise
    if any(isinstance(part, Filled | Lookup | Words) for part in walk(expression)):
        raise ValueError("A formula to fit cannot hold filled, lookup, words or pairs.")
    used, parameters = columns_of(expression), parameters_of(expression)
    unused = [name for name in columns if name not in used]
    for name in parameters:
        if meant := next((column for column in unused if _is_near_miss(name, column)), None):
            raise ValueError(
                f"The formula has {name!r}, which is no column, and lacks the column {meant!r}. "
                f"Write {quoted(meant)} or, if it is a parameter, give it another name."
            )
    if len(parameters) > 1 and not used:
        raise ValueError(f"The formula uses no column. The columns are {listed([*columns], 12)}.")
    if len(parameters) > MAX_PARAMETERS:
        raise ValueError(f"The formula has more than the limit of {MAX_PARAMETERS} parameters.")
    return expression


def _is_near_miss(name: str, column: str) -> bool:
    own, other = ("".join(filter(str.isalnum, one.casefold())) for one in (name, column))
    if max(len(own), len(other)) < _SHORTEST_COMPARED:
        return own == other and (len(own) > 1 or name.casefold() != column.casefold())
    return own == other or SequenceMatcher(None, own, other).ratio() >= _ALIKE
