"""The separator of a text file, and where its rows end."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import duckdb

from rosenblatt.reading.options import MAX_ROW_BYTES, ReadOptions
from rosenblatt.reading.sources.scratch import Scratch
from rosenblatt.reading.sources.sql import literal, path_literal
from rosenblatt.reading.sources.text import TextFile

_QUOTED_OR_GAP = re.compile(r'("[^"\n]*")|[ \t]+')
_NUMBERS_THEN_REMARK = re.compile(r"(\s*(?:[-+.\d][-+.\deE]*\s+){2,})#\s*[^\W\d]")


def find_separator(text: TextFile, scratch: Scratch, options: ReadOptions) -> str:
    """Ask DuckDB's sniffer. Its other answers are not used: it skips rows that do not fit."""
    if given := options.separator:
        return {"tab": "\t", "space": " "}.get(given, given)
    lines = [line for line in islice(text.lines(options.skip or 0), 100) if line.strip()]
    if lines and (declared := re.match(r'"?sep=(.)', lines[0])):
        return declared[1]
    sample = scratch.new_path()
    # Notes above the table mislead the sniffer, so it sees the later lines.
    sample.write_text("".join(lines[len(lines) // 2 if len(lines) > 8 else 0 :]), "utf-8")

    def sniff(settings: str) -> str | None:
        try:
            [(separator, width, skipped)] = scratch.db.execute(
                f"SELECT Delimiter, len(Columns), SkipRows FROM sniff_csv("
                f"{path_literal(sample)}, all_varchar=true, comment='', {settings})"
            ).fetchall()
        except duckdb.InvalidInputException:
            return None
        return separator if width > 1 and 2 * skipped < min(len(lines), 50) else None

    # A comma comes after the others, since it also stands inside numbers and sentences.
    rarer = [mark for mark in "\t;" if any(mark in line for line in lines)]
    for settings in (*(f"delim={literal(mark)}" for mark in rarer), "null_padding=false"):
        if found := sniff(settings):
            return found
    if found := sniff("null_padding=true"):
        return found if lines and sum(found in line for line in lines) > len(lines) / 2 else ","
    widths = [len(split_at_gaps(line).split("\t")) for line in lines[-50:]]
    even = widths and 4 * widths.count(max(set(widths), key=widths.count)) >= 3 * len(widths)
    return " " if even and sorted(widths)[len(widths) // 2] > 1 else ","


def split_at_gaps(line: str) -> str:
    """DuckDB takes each space for a separator, where aligned columns mean a run of them."""
    if "#" in line and (remarked := _NUMBERS_THEN_REMARK.match(line)):
        line = remarked[1]
    return _QUOTED_OR_GAP.sub(lambda found: found[1] or "\t", line.strip()) + "\n"


def whole_rows(blocks: Iterable[bytes], separator: str) -> Iterator[bytes]:
    """Move the end of a block to the next one, if a quoted cell runs on across the cut."""
    carried, starts = b"", (b"\n", separator.encode())
    for block in blocks:
        block = carried + block
        end = len(block)
        while (opened := _open_quote(block, end, starts)) is not None:
            end = block.rfind(b"\n", 0, opened) + 1
        if len(block) - end > MAX_ROW_BYTES:  # It never closes, which the parser will report.
            end = len(block)
        carried = block[end:]
        if end:
            yield block[:end]
    if carried:
        yield carried


def _open_quote(block: bytes, end: int, starts: tuple[bytes, ...]) -> int | None:
    """Find the quote of a cell that is still open at `end`, looking back as little as possible.

    An even run of quotes changes nothing. An odd run where a cell could start opens or closes one.
    After any other odd run, no cell is open.
    """
    turns = []
    while (last := block.rfind(b'"', 0, end)) >= 0:
        end = last
        while block.endswith(b'"', 0, end):
            end -= 1
        if (last - end) % 2 == 0:
            before = end - block.endswith(b" ", 0, end)
            if before and not block.endswith(starts, 0, before):
                break
            turns.append(end)
    return turns[0] if len(turns) % 2 else None
