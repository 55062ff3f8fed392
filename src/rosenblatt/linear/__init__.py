"""Weighted sums: Rosenblatt's perceptron, the averaged perceptron, and least squares."""
