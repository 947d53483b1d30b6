"""What may be tried: parameters as users declare them, and their map to the unit cube."""

from bayesopt_kit.space.parameters import Choice, Float, Int, Ordinal, Parameter
from bayesopt_kit.space.space import Params, Space, SpaceLike

__all__ = ["Choice", "Float", "Int", "Ordinal", "Parameter", "Params", "Space", "SpaceLike"]
