"""The square network. Read in this order:

rule       one step
passes     a network's start, and its passes over the rows
training   a whole fit, which by default follows the `safe_recipe`
network    the function that was learnt
estimator  `SquareNetwork`
"""
