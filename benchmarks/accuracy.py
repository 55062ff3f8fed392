"""Five-fold accuracy and log-loss on twelve public tables, with raw columns and defaults."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets, linear_model
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rosenblatt import AdditiveClassifier, AveragedPerceptron, Perceptron

BUNDLED = ["iris", "wine", "breast_cancer", "digits"]
FILES = ["sonar", "banknote", "ionosphere", "pima", "wheat", "phoneme", "glass", "haberman"]
MODELS = {
    "`AdditiveClassifier`": AdditiveClassifier(),
    "`AveragedPerceptron`": AveragedPerceptron(),
    "Scaled logistic regression": make_pipeline(
        StandardScaler(), linear_model.LogisticRegression()
    ),
    "`Perceptron`": Perceptron(),
    "scikit-learn's `Perceptron`": linear_model.Perceptron(),
}


def tables(folder):
    for name in BUNDLED:
        yield getattr(datasets, f"load_{name}")(return_X_y=True)
    for name in FILES:
        frame = pd.read_csv(next(folder.glob(f"{name}*.csv")), header=None)
        yield frame.iloc[:, :-1].to_numpy(), frame.iloc[:, -1].to_numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the CSV files, with the label last")
    data = list(tables(parser.parse_args().folder))
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
    print("| Model | Accuracy | Log-loss |\n|---|--:|--:|")
    for name, model in MODELS.items():
        scoring = ["accuracy", "neg_log_loss"] if hasattr(model, "predict_proba") else ["accuracy"]
        runs = [cross_validate(model, X, y, cv=folds, scoring=scoring) for X, y in data]
        accuracy, *loss = (np.mean([run[f"test_{score}"] for run in runs]) for score in scoring)
        print(f"| {name} | {accuracy:.1%} | {f'{-loss[0]:.3f}' if loss else ''} |")


if __name__ == "__main__":
    main()
