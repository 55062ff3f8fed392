"""What the linear classifiers share: their weights, their predictions and their streams."""
