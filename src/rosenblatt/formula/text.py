"""Terms as plain text."""

from fractions import Fraction

from rosenblatt.formula.terms import Factor, Sign, Term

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
    return fraction if float(fraction) == number and abs(number) < 1e6 else None


def sum_text(terms: tuple[Term, ...], names: tuple[str, ...], digits: int) -> str:
    text = "".join(
        (" - " if term.coefficient < 0 else " + ") + _term_text(term, names, digits)
        for term in terms
    )
    return ("-" if text.startswith(" -") else "") + text[3:] or "0"


def _term_text(term: Term, names: tuple[str, ...], digits: int) -> str:
    above = [_factor_text(f, names, digits) for f in term.factors if f.exponent >= 0]
    below = [_factor_text(f, names, digits) for f in term.factors if f.exponent < 0]
    size = f"{abs(term.coefficient):.{digits}g}"
    return "/".join(["*".join(above if above and size == "1" else [size, *above]), *below])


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
