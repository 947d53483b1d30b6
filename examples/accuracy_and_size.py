"""Trade a random forest's accuracy against its size. Writes accuracy_and_size.png."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import bayesopt_kit as bk

X, X_held, y, y_held = train_test_split(*load_digits(return_X_y=True), random_state=0)
space = {
    "n_estimators": bk.Int(1, 64, log=True),
    "max_leaf_nodes": bk.Int(4, 256, log=True),
    "max_features": bk.Float(0.02, 1, log=True),
}


def outcomes(params):
    forest = RandomForestClassifier(**params, random_state=0).fit(X, y)
    nodes = sum(tree.tree_.node_count for tree in forest)
    return {"accuracy": forest.score(X_held, y_held), "nodes": nodes}


direction = {"accuracy": "maximize", "nodes": "minimize"}
study = bk.maximize(outcomes, space, n_trials=40, direction=direction, seed=0)
table = study.to_dataframe()
front = table.loc[[trial.id for trial in study.pareto_front]]
print(front[["accuracy", "nodes", *space]].to_string())

figure, ax = plt.subplots(layout="constrained")
ax.plot(table["nodes"], table["accuracy"], ".", color="grey", label="trials")
ax.step(front["nodes"], front["accuracy"], "o-", where="pre", label="Pareto front")
ax.set(xlabel="nodes in the forest", ylabel="held-out accuracy", xscale="log")
ax.legend()
figure.savefig("accuracy_and_size.png")
