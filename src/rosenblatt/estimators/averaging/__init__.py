"""The parts of `AveragedPerceptron`: its state, and its rows in memory, on disk or on a cluster."""
