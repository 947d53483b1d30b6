"""A bandit's options, checked."""

from dataclasses import dataclass
from typing import Any

from bayesopt_kit.checks import as_finite, as_positive, check_option
from bayesopt_kit.errors import InvalidInput

# A linear model is seldom quite right, and then full-sized draws explore more than pays.
EXPLORATION = 0.35
# What has been learned depends on these, so a stored bandit cannot change them.
FIXED = ("noise_std", "prior_std", "shared", "features", "history")


@dataclass
class Settings:
    noise_std: float | None
    prior_std: float | None
    shared: bool
    features: str | None
    history: bool
    exploration: float

    @classmethod
    def checked(cls, **given: Any) -> "Settings":
        for name in ("noise_std", "prior_std"):
            if given[name] is not None:
                given[name] = as_positive(given[name], name)
                if not 1e-50 <= given[name] <= 1e50:
                    raise InvalidInput(f"{name} must lie between 1e-50 and 1e50, got {given[name]}")
        for name in ("shared", "history"):
            if given[name] not in (True, False):
                raise InvalidInput(f"{name} must be True or False, got {given[name]!r}")
            given[name] = bool(given[name])
        if given["features"] is not None:
            check_option(given["features"], "features", ("rbf",))
        if given["exploration"] is None:
            textbook = given["noise_std"] and given["prior_std"]
            given["exploration"] = 1.0 if textbook else EXPLORATION
        given["exploration"] = as_finite(given["exploration"], "exploration", minimum=0)
        return cls(**given)
