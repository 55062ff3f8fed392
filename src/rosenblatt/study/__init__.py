"""Many seeded training runs, counted."""

from rosenblatt.study.figures import Histogram, Share
from rosenblatt.study.multiplying import MultiplicationStudy
from rosenblatt.study.results import Study, Sweep
from rosenblatt.study.running import Interrupted
from rosenblatt.study.separating import MoonsStudy
from rosenblatt.study.studies import moons, multiplication, sweep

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
