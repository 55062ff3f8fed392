"""A layer of fixed threshold units, and the weights behind it.

    score = b + Σⱼ fⱼ(xⱼ) + Σᵢⱼ fᵢⱼ(xᵢ, xⱼ)        fⱼ(x) = Σₜ wₜ [x > t]

The weights minimise the loss plus Σ w²/2v. Each term in turn takes a Newton step while the others
stand still, which is backfitting. The variances v come from the evidence, by MacKay's update, so
no rows are held out.

| Module | Job |
|---|---|
| `training` | Sweeps over the terms, and which terms stay |
| `curve`, `grid` | The Newton step and the evidence, for one column and for a pair |
| `jointly` | A step for many curves at once, so that related columns share their credit fairly |
| `pairs` | Which pairs are worth a grid |
| `bins` | The thresholds, and sums over the rows between them |
| `losses` | The loss's slope and curvature at each row |
"""
