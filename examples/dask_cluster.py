"""Tune a classifier on a Dask cluster. Stop it at any moment and run it again: it resumes.

For a real cluster, give `Client` its scheduler's address. Only this process opens the study.
"""

from dask.distributed import Client, LocalCluster
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

import bayesopt_kit as bk

SPACE = {"C": bk.Float(1e-2, 1e3, log=True), "gamma": bk.Float(1e-6, 1e-1, log=True)}


def accuracy(params):
    images, labels = load_digits(return_X_y=True)
    return cross_val_score(SVC(**params), images, labels, cv=3).mean()


if __name__ == "__main__":
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
    with cluster, Client(cluster) as client:
        study = bk.maximize(
            accuracy,
            SPACE,
            n_trials=16,
            seed=0,
            storage="digits.db",
            executor=client.get_executor(),
        )
    print(f"accuracy {study.best.value:.4f} with {study.best.params}")
