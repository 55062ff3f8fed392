"""The averaged perceptron. Read in this order:

rule       the update
passes     the passes over the rows, and streams
shrinkage  the penalty, and the length of the steps
averager   the weights in training, and when they are tuned
parts      a table in parts, in turn or on a cluster
estimator  `AveragedPerceptron`
"""
