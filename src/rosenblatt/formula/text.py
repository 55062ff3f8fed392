"""Terms as plain text."""

from collections.abc import Sequence
from fractions import Fraction
from math import inf

from rosenblatt.formula.terms import ONE, Factor, Sign, Term

RESERVED = frozenset({"abs", "sign", "sqrt", "inf", "nan"})


def quoted(name: str) -> str:
    """Put backticks round a name that could be read as anything but one column."""
    if name.isidentifier() and name not in RESERVED:
        return name
    return "`" + visible(name.replace("\\", "\\\\").replace("`", "\\`")) + "`"


def visible(text: str) -> str:
    """Spell out line breaks and other control characters."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def as_fraction(number: float) -> Fraction | None:
    """The simple fraction that is exactly this number, if there is one."""
    fraction = Fraction(number).limit_denominator(12)
    return (
        fraction
        if 12 % fraction.denominator == 0 and float(fraction) == number and abs(number) < 1e6
        else None
    )


def sum_text(terms: tuple[Term, ...], names: tuple[str, ...], digits: int) -> str:
    text = "".join(
        (" - " if term.coefficient < 0 else " + ") + _term_text(term, names, digits)
        for term in terms
    )
    return ("-" if text.startswith(" -") else "") + text[3:] or "0"


def ratio_text(
    above: tuple[Term, ...], below: tuple[Term, ...], names: tuple[str, ...], digits: int
) -> str:
    """N / D, with what all of N's terms share written once."""
    shared, rest = _factored(above, digits)
    if shared == ONE and not below:
        return sum_text(above, names, digits)
    tops, bottoms = ([f"({sum_text(part, names, digits)})"] * bool(part) for part in (rest, below))
    return "-" * (shared.coefficient < 0) + _term_text(shared, names, digits, tops, bottoms)


def root_text(
    outside: Term, above: tuple[Term, ...], below: tuple[Term, ...], names: tuple[str, ...],
    digits: int,
) -> str:  # fmt: skip
    tops, bottoms = [f"sqrt({ratio_text(above, below, names, digits)})"], []
    if above == (ONE,) and below:
        tops, bottoms = [], [f"sqrt({sum_text(below, names, digits)})"]
    return "-" * (outside.coefficient < 0) + _term_text(outside, names, digits, tops, bottoms)


def _factored(terms: tuple[Term, ...], digits: int) -> tuple[Term, tuple[Term, ...]]:
    """The shared factors, with one coefficient if the others are simple multiples of it."""
    if len(terms) < 2:
        return terms[0] if terms else Term(0.0), ()
    common = tuple(f for f in terms[0].factors if all(f in term.factors for term in terms))
    size = 1.0
    if len(terms) <= 20 and all(0 < abs(term.coefficient) < inf for term in terms):
        sizes = [abs(term.coefficient) for term in terms]
        best = min(sizes, key=lambda size: sum(_height(other / size) for other in sizes))
        whole = float(f"{best:.{digits}g}").is_integer()
        if all(_height(other / best) < inf for other in sizes) and (common or not whole):
            size = best
    rest = (
        Term(t.coefficient / size, tuple(f for f in t.factors if f not in common)) for t in terms
    )
    return Term(size, common), tuple(rest)


def _height(ratio: float) -> float:
    """How large the parts of a simple fraction are; infinity for any other number."""
    fraction = as_fraction(float(f"{ratio:.12g}")) if ratio <= 12 else None
    return fraction.numerator + 2 * fraction.denominator if fraction else inf


def _term_text(
    term: Term, names: tuple[str, ...], digits: int, tops: Sequence[str] = (),
    bottoms: Sequence[str] = (),
) -> str:  # fmt: skip
    """The term without its sign, times `tops` and over `bottoms`."""
    above = [*(_factor_text(f, names, digits) for f in term.factors if f.exponent >= 0), *tops]
    below = [*(_factor_text(f, names, digits) for f in term.factors if f.exponent < 0), *bottoms]
    size = f"{abs(term.coefficient):.{digits}g}"
    text = "*".join(above if above and size == "1" else [size, *above])
    return f"{text}/({'*'.join(below)})" if len(below) > 1 else "/".join([text, *below])


def _factor_text(factor: Factor, names: tuple[str, ...], digits: int) -> str:
    """The factor with the size of its exponent, whose sign puts it above or below the line."""
    name, size = quoted(names[factor.column]), abs(factor.exponent)
    text = name if factor.sign is Sign.PLAIN else f"abs({name})"
    if (fraction := as_fraction(size)) is None:
        text += f"^{size:.{digits}g}"
    elif fraction != 1:
        text += f"^{fraction}" if fraction.denominator == 1 else f"^({fraction})"
    if factor.sign is Sign.ODD:
        return f"(sign({name})*{text})" if size else f"sign({name})"
    return text
