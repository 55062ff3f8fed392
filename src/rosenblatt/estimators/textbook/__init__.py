"""The parts of `Perceptron`: its weights, its passes, its pocket, and when it stops."""
