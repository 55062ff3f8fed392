"""Rosenblatt's perceptron. Read in this order:

rule       the update
passes     the passes over the rows, with scikit-learn's L1 and L2 penalties
training   when to stop, and which weights to keep
estimator  `Perceptron`, whose `weights` make room for new classes, and its `history`
"""
