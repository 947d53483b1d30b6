"""Problems that train real models, on data that scikit-learn ships."""

import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import torch
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_predict, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import bayesopt_kit as bk

DATA = ["breast_cancer", "digits", "diabetes"]
NETWORK_DATA = ["digits", "breast_cancer"]
EPOCHS = 32

MODELS = {
    "model": bk.Choice(["svm", "knn", "tree", "logistic"]),
    "C": bk.Float(1e-3, 1e3, log=True, when={"model": ["svm", "logistic"]}),
    "kernel": bk.Choice(["rbf", "poly"], when={"model": ["svm"]}),
    "gamma": bk.Float(1e-5, 10, log=True, when={"model": ["svm"]}),
    "degree": bk.Int(2, 4, when={"kernel": ["poly"]}),
    "n_neighbors": bk.Int(1, 100, log=True, when={"model": ["knn"]}),
    "weights": bk.Choice(["uniform", "distance"], when={"model": ["knn"]}),
    "max_depth": bk.Int(1, 20, when={"model": ["tree"]}),
    "min_samples_leaf": bk.Int(1, 50, log=True, when={"model": ["tree"]}),
}
NETWORK = {
    "lr": bk.Float(1e-5, 1, log=True),
    "momentum": bk.Float(0, 0.99),
    "weight_decay": bk.Float(1e-6, 1, log=True),
    "width": bk.Int(4, 64, log=True),
    "dropout": bk.Float(0, 0.8),
}
BOOSTING = {
    "learning_rate": bk.Float(1e-2, 1, log=True),
    "max_iter": bk.Int(3, 30, log=True),
    "max_leaf_nodes": bk.Int(2, 32, log=True),
    "min_samples_leaf": bk.Int(1, 100, log=True),
    "l2_regularization": bk.Float(1e-4, 1e2, log=True),
    "max_features": bk.Float(0.05, 1),
}
SVM = {
    "C": bk.Float(1e-3, 1e4, log=True),
    "gamma": bk.Float(1e-6, 10, log=True),
    "coef0": bk.Float(-1, 1),
    "kernel": bk.Choice(["rbf", "poly", "sigmoid"]),
}


@cache
def load(data: str) -> tuple[np.ndarray, np.ndarray]:
    x, y = getattr(datasets, f"load_{data}")(return_X_y=True)
    if data == "diabetes":
        y = np.digitize(y, np.quantile(y, [1 / 3, 2 / 3]))
    rows = np.random.default_rng(0).permutation(len(y))[:600]
    return scale(x[rows]), y[rows]


def model_loss(data: str, params: dict[str, Any]) -> float:
    """The 3-fold error rate of the chosen model."""
    settings = dict(params)
    kind = {
        "svm": lambda **given: SVC(max_iter=20_000, **given),
        "knn": KNeighborsClassifier,
        "tree": lambda **given: DecisionTreeClassifier(random_state=0, **given),
        "logistic": LogisticRegression,
    }[settings.pop("model")]
    x, y = load(data)
    with warnings.catch_warnings(action="ignore"):
        return float(np.mean(cross_val_predict(kind(**settings), x, y, cv=KFold(3)) != y))


def svm_loss(data: str, params: dict[str, Any]) -> float:
    return model_loss(data, {"model": "svm", **params})


def boosting_loss(data: str, params: dict[str, Any]) -> float:
    """The cross-entropy on held-out rows."""
    x, x_held, y, y_held = train_test_split(*load(data), test_size=0.4, random_state=0)
    model = HistGradientBoostingClassifier(max_bins=32, random_state=0, **params).fit(x, y)
    return float(log_loss(y_held, model.predict_proba(x_held)))


TUNED = {"boosting": (BOOSTING, boosting_loss), "svm": (SVM, svm_loss)}


def network_curve(data: str, params: dict[str, Any]) -> Iterator[float]:
    """A small network's validation cross-entropy after each epoch."""
    x, y = load(data)
    parts = map(
        torch.tensor, train_test_split(x.astype("float32"), y, test_size=0.36, random_state=0)
    )
    x, x_held, y, y_held = parts
    torch.manual_seed(0)
    network = torch.nn.Sequential(
        torch.nn.Linear(x.shape[1], params["width"]),
        torch.nn.ReLU(),
        torch.nn.Dropout(params["dropout"]),
        torch.nn.Linear(params["width"], int(y.max()) + 1),
    )
    settings = {name: params[name] for name in ("lr", "momentum", "weight_decay")}
    solver, loss = torch.optim.SGD(network.parameters(), **settings), torch.nn.CrossEntropyLoss()
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(y)).split(96):
            solver.zero_grad()
            loss(network.train()(x[rows]), y[rows]).backward()
            solver.step()
        yield loss(network.eval()(x_held), y_held).nan_to_num(10.0).clamp(max=10.0).item()
