"""Every job, by the name of its command.

One line here offers a job in Python, in the command and on the web page. It says where the `Job`
is described, so that running one job does not import the others.
"""

from functools import cache
from pkgutil import resolve_name

from wearcast.core.options import Job

JOBS = {
    "assess": "fleet.interface:ASSESS",
    "thickness": "jobs.thickness.interface:JOB",
    "fouling": "jobs.fouling.interface:JOB",
    "calibration": "jobs.calibration.interface:JOB",
    "lifetime": "jobs.lifetime.interface:JOB",
    "health": "jobs.health.interface:JOB",
    "backtest": "fleet.interface:BACKTEST",
    "smooth": "studies.interface:SMOOTH",
    "fuse": "studies.interface:FUSE",
    "fit": "studies.interface:FIT",
    "predict": "studies.interface:PREDICT",
    "compare-filters": "studies.interface:COMPARE_FILTERS",
    "compare-lags": "studies.interface:COMPARE_LAGS",
    "inspect": "tables.schema.options:INSPECT",
}


@cache
def job_called(name: str) -> Job:
    return resolve_name(f"wearcast.{JOBS[name]}")


def page_jobs() -> dict[str, Job]:
    """The jobs that have a place on the web page."""
    return {name: job for name in JOBS if (job := job_called(name)).main}
