"""How much a bandit takes on."""

from bayesopt_kit.errors import InvalidInput

LARGEST = 1e100  # Of a feature or a reward, so that sums of their squares stay finite.
MAX_FEATURES = 4_000
MAX_COVARIANCES = 50_000_000  # Arms times weights squared; each takes up to 40 bytes.


def check_width(width: int, how: str = "") -> None:
    if width > MAX_FEATURES:
        raise InvalidInput(f"a context has at most {MAX_FEATURES:,} features{how}; got {width:,}")


def check_size(groups: int, size: int) -> None:
    if groups * size**2 > MAX_COVARIANCES:
        raise InvalidInput(
            f"{groups:,} arms with {size:,} weights each are too many: arms × weights² is at most "
            f"{MAX_COVARIANCES:,}; use fewer features, or shared=True"
        )


def check_reward(reward: float, what: str) -> None:
    if not abs(reward) <= LARGEST:
        raise InvalidInput(f"{what} must be finite and at most {LARGEST:g} in size, got {reward}")
