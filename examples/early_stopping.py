"""Tune a PyTorch network on handwritten digits, giving up on trials that fall behind."""

import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

import bayesopt_kit as bk

EPOCHS = 16
images, labels = load_digits(return_X_y=True)
split = train_test_split(images.astype("float32") / 16, labels, random_state=0)
X, X_held, y, y_held = map(torch.tensor, split)
space = {
    "solver": bk.Choice(["sgd", "adam"]),
    "lr": bk.Float(1e-4, 1, log=True),
    "momentum": bk.Float(0, 0.99, when={"solver": ["sgd"]}),
    "width": bk.Int(8, 128, log=True),
    "dropout": bk.Float(0, 0.7),
}


def train(params):
    torch.manual_seed(0)
    width = params["width"]
    network = nn.Sequential(
        nn.Linear(64, width), nn.ReLU(), nn.Dropout(params["dropout"]), nn.Linear(width, 10)
    )
    if params["solver"] == "sgd":
        solver = torch.optim.SGD(network.parameters(), params["lr"], params["momentum"])
    else:
        solver = torch.optim.Adam(network.parameters(), params["lr"])
    for _ in range(EPOCHS):
        network.train()
        for rows in torch.randperm(len(y)).split(128):
            solver.zero_grad()
            nn.functional.cross_entropy(network(X[rows]), y[rows]).backward()
            solver.step()
        yield nn.functional.cross_entropy(network.eval()(X_held), y_held)


study = bk.minimize(train, space, n_trials=40, seed=0)
epochs = sum(len(trial.curve) for trial in study.trials)
print(f"{epochs} epochs, where full training would take {40 * EPOCHS}")
print(f"validation loss {study.best.value:.4f} at {study.best.params}")
