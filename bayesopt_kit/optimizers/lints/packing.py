"""The model's arrays and dataclasses as plain data, bit for bit."""

from base64 import b64decode, b64encode
from typing import Any

import numpy as np

from bayesopt_kit.models.linear.evidence import Evidence
from bayesopt_kit.models.linear.features import KernelFeatures, Scaling
from bayesopt_kit.models.linear.fit import Deviations, Fit
from bayesopt_kit.models.linear.model import LinearModel
from bayesopt_kit.models.linear.moments import Moments
from bayesopt_kit.models.linear.weights import Weights

# Stored data can name only these.
CLASSES: dict[str, type] = {
    kind.__name__: kind
    for kind in (LinearModel, Evidence, KernelFeatures, Scaling, Deviations, Fit, Moments, Weights)
}
DTYPES = {"f": "<f8", "i": "<i8"}


def pack(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        data = value.astype(DTYPES[value.dtype.kind], copy=False).tobytes()
        return {"array": value.dtype.kind, "shape": value.shape, "data": b64encode(data).decode()}
    if type(value).__name__ in CLASSES:
        fields = {name: pack(item) for name, item in value.__getstate__().items()}
        return {"class": type(value).__name__, "fields": fields}
    return value


def unpack(packed: Any) -> Any:
    """What was never packed, as in a study without storage, is returned as it is."""
    if not isinstance(packed, dict):
        return packed
    if "array" in packed:
        try:
            flat = np.frombuffer(b64decode(packed["data"]), DTYPES[packed["array"]])
            return flat.reshape(packed["shape"]).copy()
        except ValueError as error:
            raise LookupError(f"an array is damaged: {error}") from error
    value: Any = object.__new__(CLASSES[packed["class"]])
    fields = {name: unpack(item) for name, item in packed["fields"].items()}
    getattr(value, "__setstate__", vars(value).update)(fields)
    return value
