"""Weighted sums. Read `perceptron/rule.py` first.

perceptron/    Rosenblatt's perceptron
averaged/      the averaged perceptron, for real tables
least_squares  the linear regression
base           what the two classifiers share: predicting, and streams
scores         their scores on many rows at once
adapter        all three in a table
"""
