"""What the estimators share. Read `inputs` first.

inputs      the checks on X, and rows that come as dicts
base        `Estimator`, with `expressions` and `explain`
labels      the classifiers' base class, and their y
regression  the regressors' base classes, and their y
lazy        Dask's collections
steps       the step-by-step history of training
saving      an estimator as the record in a model file
"""
