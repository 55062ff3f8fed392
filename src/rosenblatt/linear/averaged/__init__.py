"""The averaged perceptron. Read in this order:

rule       the update
passes     the passes over the rows, and streams
shrinkage  the penalty, and the length of the steps
evidence   what the rows say of each column, from which those are set
"""
