"""The square network for tables, y = b + w·x + Σ vₖ (wₖ·x)². Three solvers fit it:

ridge      every product at once, for a narrow or short table; `penalty` chooses its λ
selection  a few products, taken one by one
network    a few units or a whole form by conjugate gradients, for a wide table

`choosing` says which of them a table gets. Where there is no noise, `law` refits the exact terms.
They work on a `sample` and give an `estimate`, which the user gets as a `polynomial`.
"""
