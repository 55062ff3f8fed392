"""The kernel perceptron. Read in this order:

rule      the update
training  the passes over the rows
short     the passes over a table so short that all its kernel values can be kept
budget    the support vectors, and how their number is bounded
space     the scaling of the columns, and a trained model
blocks    kernel values, for many rows at a time
"""
