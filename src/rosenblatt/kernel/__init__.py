"""The kernel perceptron. Read in this order:

rule         the update
passes       the passes over the rows, and the budget of support vectors
machine      the scaling of the columns, and a trained model
blocks       kernel values, for many rows at a time
calibration  scores as log-odds
estimator    `KernelPerceptron`
adapter      the same in a table
"""
