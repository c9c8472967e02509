"""Scoring a forecaster on the cases.

Losses are pinball losses over five quantiles, each asset weighted alike: `level` for future
readings, `life` for remaining life (truth and forecast both capped at the record's end). A ratio
is a geometric mean over sets of wearcast's loss over the peer's, so 0.5 is twice as good. Life is
scored only in sets where at least three lives end.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_cases import EARLY, MIDDLE, QUANTILES, Question, Records, load

# Returns quantiles of the readings in question.at (rows x QUANTILES), and of each asked asset's
# remaining life from its last seen reading (indexed by asset; inf for never).
Forecaster = Callable[[Question], tuple[np.ndarray, pd.DataFrame]]


def pinball(truth: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    miss = truth[:, None] - quantiles
    return np.maximum(QUANTILES * miss, (QUANTILES - 1) * miss).mean(axis=1)


def score(records: Records, setting: str, forecaster: Forecaster) -> dict[str, float]:
    levels, lives = [], []
    for question in records.questions(setting):
        level, life = forecaster(question)
        levels.append(pd.DataFrame(level, index=question.at.index))
        lives.append(life.loc[question.at.asset.unique()])
    forecast = pd.concat(levels)
    rows, level = records.readings.loc[forecast.index], forecast.to_numpy(float)
    life = pd.concat(lives).loc[records.lives.index].to_numpy(float)
    if not np.isfinite(level).all() or np.isnan(life).any():
        raise ValueError(f"{records.name}, {setting}: a forecast is missing or not finite")
    life = np.minimum(life, records.lives.cap.to_numpy()[:, None])
    truth, true_life = rows.value.to_numpy(), records.lives.life.to_numpy()

    def over_assets(values: np.ndarray) -> float:
        return float(pd.Series(values).groupby(rows.asset.to_numpy()).mean().mean())

    ended = (records.lives.life < records.lives.cap).sum() >= 3
    return {
        "level": over_assets(pinball(truth, level)),
        "cover": over_assets((level[:, 0] <= truth) & (truth <= level[:, -1])),
        "life": float(pinball(true_life, life).mean()) if ended else np.nan,
        "too_late": float(np.mean(true_life < life[:, 0])) if ended else np.nan,
    }


def score_all(sets: list[Records], settings: list[str], forecaster: Forecaster) -> pd.DataFrame:
    return pd.DataFrame(
        {"set": r.name, "setting": s, **score(r, s, forecaster)} for s in settings for r in sets
    )


def compare(ours: pd.DataFrame, peers: pd.DataFrame) -> pd.DataFrame:
    """Per setting: ratios to the best single peer, and to each set's best peer in hindsight."""
    summary = {}
    for setting, mine in ours.groupby("setting", sort=False):
        mine, row = mine.set_index("set"), {}
        for loss in ("level", "life"):
            theirs = peers[peers.setting == setting].pivot(index="set", columns="peer", values=loss)
            log_ratio = np.log(theirs.loc[mine.index].rdiv(mine[loss], axis=0))
            row[f"{loss}_peer"] = log_ratio.mean().idxmax()
            row[loss] = np.exp(log_ratio.mean().max())
            row[f"{loss}_hindsight"] = np.exp(log_ratio.max(axis=1).mean())
        row["cover"], row["worst_cover"] = mine.cover.mean(), mine.cover.min()
        row["too_late"] = mine.too_late.mean()
        summary[setting] = row
    return pd.DataFrame.from_dict(summary, orient="index")


def load_sets(folder: Path, early: bool, names: list[str] | None = None) -> list[Records]:
    paths = [p for p in sorted(folder.glob("*.csv")) if not p.name.endswith(".fast.csv")]
    paths = [p for p in paths if not names or p.name.split(".")[0] in names]
    return [load(path, EARLY if early else MIDDLE) for path in paths]
