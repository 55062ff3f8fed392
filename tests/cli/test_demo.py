import pytest

from rosenblatt.cli import main


def run(*args):
    with pytest.raises(SystemExit) as stop:
        main(["demo", *map(str, args)])
    return stop.value.code


def test_both_programs_report_and_draw(tmp_path, capsys):
    assert run("--seed", 3, "--out", tmp_path) == 0
    classic, safe = capsys.readouterr().out.split("Safe recipe")
    assert "trapped" in classic
    assert "It converged" in safe
    for name in "graph_mul.png", "graph_moons.png":
        assert (tmp_path / name).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "bad", ["--rate=0", "--rate=nan", "--steps=0", "--steps=9999999999", "--seed=-1"]
)
def test_nonsense_is_refused(bad, tmp_path, capsys):
    assert run(bad, "--out", tmp_path) == 1
    assert bad[2:6] in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_product_units_divide_and_square_units_do_not(tmp_path, capsys):
    assert run("divide", "--seed", 5, "--steps", 50, "--out", tmp_path) == 0
    square, product = capsys.readouterr().out.split("Product units")
    assert "It has not learnt to divide" in square
    assert "y = a/b\n" in product
    assert "It has learnt to divide" in product
    assert [path.name for path in tmp_path.iterdir()] == ["graph_div.png"]
