"""Redraw the guides' pictures that come from Python. `make pictures` runs this."""

from pathlib import Path

import pandas as pd

from rosenblatt import Perceptron, TableModel, plot

PICTURES = Path(__file__).parent
EXAMPLES = PICTURES.parents[1] / "examples"

exam = pd.read_csv(EXAMPLES / "exam.csv")
X, y = exam[["study", "sleep"]], exam["result"]
perceptron = Perceptron(shuffle=False).fit(X, y)
plot.save(plot.boundary(perceptron, X, y), PICTURES / "exam.png")

churn = TableModel(target="left").fit(EXAMPLES / "customers.csv")
plot.save(plot.terms(churn, most=3), PICTURES / "terms.png")
