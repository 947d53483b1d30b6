"""Play handwritten digits as a bandit: guess a digit, and hear only whether it was right."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

import bayesopt_kit as bk

images, digits = load_digits(return_X_y=True)
order = np.random.default_rng(0).permutation(len(digits))

bandits = {
    "textbook, both deviations 1": bk.LinTS(10, noise_std=1, prior_std=1, seed=0),
    "defaults": bk.LinTS(10, seed=0),
    'features="rbf"': bk.LinTS(10, features="rbf", seed=0),
}
for label, bandit in bandits.items():
    for image, digit in zip(images[order], digits[order], strict=True):
        trial = bandit.ask(context=image)
        bandit.tell(trial, trial.params["arm"] == digit)
    regret = np.cumsum([1 - trial.value for trial in bandit.trials])
    print(f"{label}: {regret[-1]:.0f} mistakes in {len(regret):,} rounds")
    plt.plot(regret, label=label)

plt.xlabel("round")
plt.ylabel("cumulative regret (mistakes)")
plt.title("LinTS on handwritten digits")
plt.legend()
plt.savefig("bandit_digits.png", dpi=120)
print("wrote bandit_digits.png")
