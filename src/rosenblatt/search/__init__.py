"""The search for a formula. Each module builds on those below it:

finding       from rows to a formula
stages        search a few rows, then test on more
searching     which network to try next
ranking       the best fits so far
seeds, growth, snapping, readout
fitting       a fitted network, and the evidence for it
simplicity, network, sample

Evidence and costs are natural logarithms of probabilities, and so are measured in nats.
"""
