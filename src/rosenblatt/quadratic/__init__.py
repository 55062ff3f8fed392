"""The square network for tables, y = b + w·x + Σ vₖ (wₖ·x)². Read in this order:

choice      the best of a line and the next three fits
ridge       every product at once, for a narrow table
selection   a few products, taken one by one
network     a few units or a whole form by conjugate gradients, for a wide table
law         the exact terms, refitted where there is no noise
sample      the standard units that all those work in
polynomial  the function that was learnt, in the user's units
estimator   `QuadraticRegressor`
"""
