"""Rosenblatt's perceptron. Read in this order:

rule     the update
epochs   the passes over the rows
penalty  scikit-learn's L1 and L2 penalties
"""
