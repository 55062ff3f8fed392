"""Pictures. Notebooks and `pyplot.show` show them, but they need no screen."""

from rosenblatt.additive.picture import terms
from rosenblatt.plot.animation.player import animate
from rosenblatt.plot.classes import calibration, confusion, learning_curve, precision_recall
from rosenblatt.plot.formulas import curve, fitted, residuals
from rosenblatt.plot.networks import coefficients, trajectories, trajectory
from rosenblatt.plot.papers import paper
from rosenblatt.plot.ranking import weights
from rosenblatt.plot.regions import boundary
from rosenblatt.plot.sheets import sheet
from rosenblatt.plot.studies import (
    final_weights,
    outcome_map,
    outcomes,
    steps_to_converge,
    study_sheet,
)
from rosenblatt.report.style import save

__all__ = [
    "animate",
    "boundary",
    "calibration",
    "coefficients",
    "confusion",
    "curve",
    "final_weights",
    "fitted",
    "learning_curve",
    "outcome_map",
    "outcomes",
    "paper",
    "precision_recall",
    "residuals",
    "save",
    "sheet",
    "steps_to_converge",
    "study_sheet",
    "terms",
    "trajectories",
    "trajectory",
    "weights",
]
