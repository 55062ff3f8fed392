"""Pictures. They need no screen and change no global matplotlib state."""

from rosenblatt.plot.regions import boundary
from rosenblatt.plot.style import save
from rosenblatt.plot.weights import trajectories, trajectory

__all__ = ["boundary", "save", "trajectories", "trajectory"]
