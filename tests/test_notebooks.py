"""Notebooks, in a real kernel. One test holds it all, since starting a kernel takes seconds."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[1] / "examples"
LECTURE = EXAMPLES / "lecture.ipynb"

# Cells, and how many pictures each must show. Nothing has imported pyplot before the first.
PICTURES = {
    "from rosenblatt import classics, plot\nrun = classics.multiply(steps=5)\n"
    "plot.coefficients(run)": 1,
    "plot.trajectory(run)": 1,  # It returns a figure, where the one above returns axes.
    "ax = plot.coefficients(run)\nax.figure": 1,
    "for _ in range(2):\n    plot.coefficients(run)": 2,
    "import io\nplot.coefficients(run).figure.savefig(io.BytesIO())": 1,
    "import matplotlib.pyplot as plt\nplot.coefficients(run)\nplt.show()": 1,
    "ax": 0,
}
# The last lines of some of the lecture's cells, and something that each must show.
SHOWN = {
    "plot.animate(xor_gate, X=X, y=XOR)": "<iframe",
    "moons": "of 2,000 points caused an update",
    "good": "It converged",
    'print(f"6 × 7 = {v @ (W @ [6, 7]) ** 2:.3f}")': "42.000",
    "study.multiplication(runs=20_000)": "of the failed runs are trapped",
    "kepler.formula_": r"\text{distance}^{3/2}",
    "taster": "Columns that matter",
    "taster.explain(wines.iloc[0], most=3)": "alcohol is 14.23",
}


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def pictures_in(cell):
    return sum("image/png" in output.get("data", ()) for output in cell.outputs)


def shown_by(cell):
    [output] = cell.outputs
    return output.get("text") or output.data.get("text/html") or output.data["text/latex"]


def test_the_lecture_is_a_valid_notebook_with_no_stored_output():
    notebook = nbformat.read(LECTURE, 4)
    nbformat.validate(notebook)
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(notebook))


def test_a_fresh_kernel_shows_each_picture_once_and_runs_the_lecture(monkeypatch, tmp_path):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(LECTURE, 4)
    lecture, trials = code_cells(notebook), [nbformat.v4.new_code_cell(code) for code in PICTURES]
    # The lecture must not lean on a name that the trials left behind.
    notebook.cells = [*trials, nbformat.v4.new_code_cell("%reset -f"), *lecture]
    NotebookClient(notebook, timeout=600).execute(cwd=EXAMPLES)

    assert {cell.source: pictures_in(cell) for cell in trials} == PICTURES
    for cell in lecture:
        draws = "plot." in cell.source and "plot.animate" not in cell.source
        assert pictures_in(cell) == draws, cell.source
        assert not [output for output in cell.outputs if output.get("name") == "stderr"]
    by_last_line = {cell.source.splitlines()[-1]: cell for cell in lecture}
    for line, expected in SHOWN.items():
        assert expected in shown_by(by_last_line[line])
