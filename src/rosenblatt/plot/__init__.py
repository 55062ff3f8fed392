"""Pictures. They need no screen and change no global matplotlib state."""

from rosenblatt.plot.division import quotients
from rosenblatt.plot.regions import boundary
from rosenblatt.plot.studies import (
    final_weights,
    outcome_map,
    outcomes,
    steps_to_converge,
    study_sheet,
)
from rosenblatt.plot.style import save
from rosenblatt.plot.weights import trajectories, trajectory

__all__ = [
    "boundary",
    "final_weights",
    "outcome_map",
    "outcomes",
    "quotients",
    "save",
    "steps_to_converge",
    "study_sheet",
    "trajectories",
    "trajectory",
]
