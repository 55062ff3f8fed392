"""The report of a fit. `facts` has its figures, `summary` words them, and `sections` prints those.

Each kind of model adds sections of its own. `style` is what all pictures share.
"""
