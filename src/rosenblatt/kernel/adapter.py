"""The kernel perceptron in a table. It has no readable form, so there is little to report."""

from rosenblatt.adapters.adapter import Adapter


class Kernel(Adapter):
    classifier = "rosenblatt:KernelPerceptron"
    takes_options = "passes", "balanced"
