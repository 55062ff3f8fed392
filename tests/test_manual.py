"""The manual's examples run, its commands parse, and its links lead somewhere."""

import doctest
import re
import shlex
from pathlib import Path

import pytest
import typer

import rosenblatt
from rosenblatt.cli import app, main

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for folder in (ROOT, ROOT / "docs", ROOT / "examples")
    for page in sorted(folder.glob("*.md"))
]


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    text = text_of(page).replace("\\\n", "")  # A long command goes on after a backslash.
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pages_with("python")
def test_programs_run_and_print_what_their_comments_say(page, capsys):
    program = "\n".join(blocks(page, "python"))
    if "import onnxruntime" in program:
        pytest.importorskip("onnxruntime", reason="It has no build for Python 3.15.")
    exec(compile(program, page.name, "exec"), {})
    promised = re.findall(r"^print\(.*\)  # (.*)", program, re.MULTILINE)
    assert capsys.readouterr().out.splitlines() == promised


@pages_with("pycon")
def test_conversations_with_python(page):
    test = doctest.DocTestParser().get_doctest("".join(blocks(page, "pycon")), {}, page.name, "", 0)
    assert doctest.DocTestRunner().run(test).failed == 0


@pages_with("console")
def test_commands_print_what_is_shown(page, capsys):
    for block in blocks(page, "console"):
        command, shown = block.split("\n", 1)
        with pytest.raises(SystemExit, match="0"):
            main(shlex.split(command)[2:])
        printed = capsys.readouterr().out
        assert doctest.OutputChecker().check_output(shown + "...", printed, doctest.ELLIPSIS), (
            printed
        )


@pages_with("sh")
def test_other_commands_have_real_options(page):
    for line in re.findall(r"^rosenblatt (.*)", "".join(blocks(page, "sh")), re.MULTILINE):
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context("rosenblatt", words).params


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def most_characters(line):
    return 120 if line.startswith("|") or "](" in line else 100


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_lines_are_short_enough_to_review_in_a_diff(page):
    assert [line for line in text_of(page).splitlines() if len(line) > most_characters(line)] == []


def test_every_page_is_in_the_readme():
    readme = text_of(ROOT / "README.md")
    assert [
        page for page in (ROOT / "docs").glob("*.md") if f"docs/{page.name}" not in readme
    ] == []


def test_every_public_name_is_in_the_reference():
    reference = text_of(ROOT / "docs" / "api.md")
    assert [name for name in rosenblatt.__all__ if f"`{name}`" not in reference] == []
