"""Tune a support vector machine on scikit-learn's handwritten digits, beside random search."""

from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.svm import SVC

import bayesopt_kit as bk

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
space = {
    "C": bk.Float(1e-3, 1e3, log=True),
    "gamma": bk.Float(1e-7, 10, log=True),
    "kernel": bk.Choice(["rbf", "sigmoid"]),
}


def accuracy(params):
    return cross_val_score(SVC(**params), X, y, cv=3).mean()


for optimizer in (bk.BayesOpt, bk.RandomSearch):
    best = bk.maximize(accuracy, space, n_trials=25, optimizer=optimizer, seed=0).best
    held_out = SVC(**best.params).fit(X, y).score(X_test, y_test)
    print(f"{optimizer.__name__}: {best.value:.2%} cross-validated, {held_out:.2%} held out")
    print(f"  trial {best.id}: {best.params}")
