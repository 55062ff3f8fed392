"""What the estimators share. Read `inputs` first.

inputs       the checks on X, and rows that come as dicts
labels       the classifiers' y
regression   the regressors' y, and their base classes
lazy         Dask's collections
calibration  scores as log-odds
readable     `expressions` and `explain`
steps        the step-by-step history of training
saving       an estimator as the record in a model file
"""
