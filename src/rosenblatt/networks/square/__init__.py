"""The square network. Read in this order:

rule      one step
run       a network's start, and its passes over the rows
training  a whole fit, with the safe recipe's `whitening` and `pace`
"""
