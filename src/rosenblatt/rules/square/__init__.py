"""The square network. Read in this order:

rule     one step
run      a network's start, and its passes over the rows
outcome  how an attempt to learn a·b ended
learner  a whole fit, with the safe recipe's `scale` and `pace`
lanes    many networks at once, for a study, which `tally` counts
"""
