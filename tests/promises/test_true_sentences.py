"""Each sentence about a term is true of the numbers beside it, and nothing clear goes unsaid."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.isotonic import IsotonicRegression

from rosenblatt import TableModel

SHAPES = [
    lambda u: u,
    lambda u: np.maximum(u - 0.5, 0),
    lambda u: np.minimum(u, 0.4),
    lambda u: u > 0.6,
    lambda u: np.abs(u - 0.45),
    lambda u: np.sin(11 * u),
    lambda u: np.sin(25 * u),
    lambda u: u + 0.3 * np.sin(20 * u),
]
NUMBER = r"(-?[\d,.]*\d)"


def table_of(random):
    """Whole numbers, even or skewed or mostly 0, with blanks; a category; and two pairs."""
    rows = int(random.choice([150, 600, 3000]))
    table, y = pd.DataFrame({"town": random.choice([*"pqrstu"][: random.integers(2, 7)], rows)}), 0
    for name in "abcde":
        x = [
            random.integers(0, random.choice([2, 3, 12, 40]), rows),
            random.geometric(0.15, rows),
            random.poisson(0.02, rows),
        ][random.choice(3, p=[0.6, 0.25, 0.15])]
        part = SHAPES[random.integers(len(SHAPES))](x / max(x.max(), 1)) * random.normal(0, 3)
        is_blank = random.random(rows) < random.choice([0, 0.005, 0.2])
        table[name] = np.where(is_blank, np.nan, x)
        y += np.where(is_blank, random.normal(0, 2), part)
    a, b = (table[name] > table[name].median() for name in "ab")
    y += table.town.map(dict(zip("pqrstu", random.normal(size=6), strict=True)))
    y += 2 * (a & b) - 2 * (a & (table.town == "p"))
    return table.assign(y=y + random.normal(size=rows))


def number(text):
    return float(text.replace(",", ""))


def rows_of(term, table):
    """Each row's cells, with its score and half the width of its band."""
    places = []
    for axis in term.bins:
        cells = table[axis.column]
        if axis.column == "town":
            places.append(cells.map(dict(zip(axis.values, axis.places, strict=True))).to_numpy())
        else:
            places.append(np.where(cells.isna(), len(axis) - 1, np.searchsorted(axis.edges, cells)))
    own = tuple(places)
    return table.assign(score=term.scores[own], band=1.96 * term.standard_errors[own])


def check_value(word, row):
    assert (1 if word.startswith("high") else -1) * row.score > row.band


def check_category(line, rows):
    values = rows.groupby("town").first()
    if found := re.fullmatch("higher for '(.)' than for '(.)'", line):
        assert values.score[found[1]] > values.score[found[2]]
        return
    said = re.findall(r"(\w+) for '(.)'", line)
    assert len(said) == sum((sign * values.score > values.band).any() for sign in (1, -1))
    for word, value in said:
        check_value(word, values.loc[value])
        assert word != "highest" or value == values.score.idxmax()
        assert word != "lowest" or value == values.score.idxmin()


def moves(curve, sign, least=0.0):
    """Whether some place is clearly beyond an earlier one, and by more than `least`."""
    reach = np.maximum(curve.band, least / 2)
    return (sign * curve.score - reach > (sign * curve.score + reach).cummin()).any()


def check_curve(line, curve, rows):
    """`curve` has a row for each value of the column."""
    spread, score = rows.score.std(ddof=0), curve.score
    places = [number(text) for text in re.findall(NUMBER, line)]
    sign = 1 if re.search("rises|steps up|peaks", line) else -1
    one_way = IsotonicRegression(increasing=sign > 0).fit_transform(rows.x, rows.score)
    if line.startswith("higher at"):
        assert score[places[0]] > score[places[1]]
    elif line.startswith("peaks") or line.endswith("then rises"):
        sign = 1 if line.startswith("peaks") else -1
        for place in places[:-1] if "lowest" in line else places:
            assert moves(curve.loc[:place], sign)
            assert moves(curve.loc[place:], -sign)
    elif line.startswith("goes up and down"):
        assert all(moves(curve, way, spread) for way in (1, -1))
        assert places[0] == score.idxmax()
    elif line.startswith("mostly"):
        assert all(moves(curve, way, spread) for way in (1, -1))
        assert one_way.var() > 3 / 4 * spread**2
    else:
        assert re.match("rises|falls|steps", line)
        assert moves(curve, sign, spread)
        assert not moves(curve, -sign, spread)
        if re.search("from|between", line):
            assert np.ptp(one_way[rows.x <= places[0]]) <= spread / 4
            assert (rows.x < places[0]).mean() > 1 / 4
        if re.search("until|between", line):
            assert np.ptp(one_way[rows.x >= places[-1]]) <= spread / 4
            assert (rows.x > places[-1]).mean() > 1 / 4
        if line.startswith("steps"):
            assert np.ptp(one_way[rows.x < places[0]]) <= spread / 4
            assert np.ptp(one_way[rows.x >= places[0]]) <= spread / 4
    assert "lowest" not in line or places[-1] == score.idxmin()


def check_numbers(line, rows):
    blanks, rows, said_of_curve = rows[rows.x.isna()], rows.dropna(subset="x"), ""
    assert ("when missing" in line) == (blanks.score.abs() > blanks.band).any()
    for phrase in line.split("; "):
        if phrase.endswith("when missing"):
            check_value(phrase, blanks.iloc[0])
        elif found := re.fullmatch(f"(high|low) (at|near) {NUMBER}", phrase):
            check_value(phrase, rows[rows.x == number(found[3])].iloc[0])
            rows = rows[rows.x != number(found[3])] if found[2] == "at" else rows
        else:
            said_of_curve = phrase
    curve = rows.groupby("x").first()
    if said_of_curve:
        check_curve(said_of_curve, curve, rows)
    else:
        assert not any(moves(curve, sign, rows.score.std(ddof=0)) for sign in (1, -1))


def is_in(cells, words):
    if words == "missing" or words.startswith("'"):
        return cells.isna() if words == "missing" else cells == words.strip("'")
    ends = [number(text) for text in re.findall(NUMBER, words)]
    low, high = -np.inf if words.startswith("up to") else ends[0], ends[-1]
    return cells.between(low, np.inf if words.endswith("or more") else high)


def check_pair(line, rows):
    word, *parts = re.fullmatch(r"(\w+) where (\w+) is (.+) and (\w+) is (.+)", line).groups()
    block = rows[is_in(rows[parts[0]], parts[1]) & is_in(rows[parts[2]], parts[3])]
    check_value(word, block[["score", "band"]].mean())


@pytest.mark.parametrize("case", range(12))
def test_each_line_is_true_of_its_term(seed, case):
    table = table_of(np.random.default_rng([seed, case]))
    model = TableModel("y", model="additive", kinds=dict.fromkeys("abcde", "number"))
    lines = {entry.column: entry.shape for entry in model.fit(table).report_.ranking}
    assert lines
    for term in (term for term in model.terms_ if lines[term.name]):
        line, rows = lines[term.name], rows_of(term, table)
        if line == "no clear pattern":
            assert len(term.bins) == 2 or (rows.score.abs() <= rows.band).all()
        elif len(term.bins) == 2:
            check_pair(line, rows)
        elif term.name == "town":
            check_category(line, rows)
        else:
            check_numbers(line, rows.assign(x=rows[term.name]))
