"""A trained soft sensor, and the versioned JSON file that keeps it."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.errors import InputError
from wearcast.core.files import write_whole
from wearcast.rvm.kernels import Dot, Kernel, Mixed, Radial
from wearcast.rvm.model import Model
from wearcast.rvm.training.posterior import Posterior

FORMAT, VERSION = "wearcast soft sensor", 2
_MOST_BYTES = 200_000_000


@dataclass(frozen=True)
class SoftSensor:
    """Infers `target` from `features`. `ranges` holds their least and greatest training values.

    The model's intervals are multiplied by `widening`, if held-out rows showed them too narrow.
    """

    target: str
    unit: str
    features: tuple[str, ...]
    feature_units: tuple[str, ...]
    ranges: FloatArray
    model: Model
    widening: float = 1.0

    def predict(self, rows: FloatArray, level: float = 0.9) -> FloatArray:
        """Three rows: the prediction, and the ends of an interval for a new reading."""
        half_width = self.model.half_width(rows, level)
        return self.model.predict(rows) + np.outer([0, -1, 1], self.widening * half_width)


def dumps(sensor: SoftSensor) -> bytes:
    body = json.loads(json.dumps(asdict(sensor), default=lambda array: array.tolist()))
    content = {"format": FORMAT, "version": VERSION, "sha256": _digest(body), "sensor": body}
    return json.dumps(content, allow_nan=False).encode() + b"\n"


def save(sensor: SoftSensor, path: str | Path, inputs: Iterable[Path | None] = ()) -> None:
    write_whole({Path(path): dumps(sensor)}, inputs)


def load(path: str | Path) -> SoftSensor:
    path = Path(path)
    remedy = "Restore it from a copy, or train the sensor again."
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise ValueError("too large")
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is damaged, or is not a model file. {remedy}") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path.name} is not a wearcast model file. `wearcast fit` writes those.")
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path.name} is a version {version} model file, from a newer wearcast; this one "
            f"reads up to version {VERSION}. Upgrade wearcast."
        )
    try:
        if version not in range(1, VERSION + 1) or content["sha256"] != _digest(content["sensor"]):
            raise ValueError("changed since it was saved")
        return _restore_sensor(content["sensor"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path.name} is damaged: it is not as it was saved. {remedy}") from error


def _digest(body: Any) -> str:
    """A hash of the content, so that reformatting the file (even 1.0 as 1) is not damage."""
    plain = json.loads(json.dumps(body), parse_int=float)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


def _restore_sensor(body: dict[str, Any]) -> SoftSensor:
    model, features = body["model"], tuple(body["features"])
    posterior = _lists_as_arrays(model["posterior"])
    size, positions = len(posterior["mean"]), model.get("positions")
    posterior["active"] = posterior["active"].astype(int)
    posterior["root"] = posterior["root"].reshape(size, size)
    training = model.get("training") or model["witnesses"]  # The latter is version 1's name.
    rows, target, weight = (np.array(part, dtype=float) for part in training)
    restored = Model(
        _restore_kernel(model["kernel"]),
        Posterior(**posterior),
        np.array(model["vectors"], dtype=float).reshape(size, len(features)),
        (rows, target, weight),
        None if positions is None else np.array(positions, dtype=int),
    )
    ranges, units = np.array(body["ranges"], dtype=float), tuple(body["feature_units"])
    return SoftSensor(
        body["target"], body["unit"], features, units, ranges, restored, body["widening"]
    )


def _restore_kernel(fields: dict[str, Any]) -> Kernel:
    if "mixture" in fields:
        local, overall = _restore_kernel(fields["local"]), _restore_kernel(fields["overall"])
        return Mixed(local, overall, fields["mixture"])
    if "degree" in fields:
        return Dot(**_lists_as_arrays(fields | {"degree": int(fields["degree"])}))
    return Radial(**_lists_as_arrays(fields))


def _lists_as_arrays(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        name: np.array(value, dtype=float) if isinstance(value, list) else value
        for name, value in fields.items()
    }
