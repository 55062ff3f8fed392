"""Many seeded training runs, counted."""

from rosenblatt.study.double_moon import MoonsStudy
from rosenblatt.study.results import Histogram, Share, Study, Sweep
from rosenblatt.study.square_network import MultiplicationStudy
from rosenblatt.study.studies import Interrupted, moons, multiplication, sweep

__all__ = [
    "Histogram",
    "Interrupted",
    "MoonsStudy",
    "MultiplicationStudy",
    "Share",
    "Study",
    "Sweep",
    "moons",
    "multiplication",
    "sweep",
]
