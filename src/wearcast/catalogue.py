"""Every job, by the name of its command.

One line here offers a job in Python, in the command and on the web page. It says where the `Job`
is described, so that running one job does not import the others.
"""

from functools import cache
from pkgutil import resolve_name

from wearcast.core.options import Job

JOBS = {
    "assess": "wearcast.fleet.interface:ASSESS",
    "thickness": "wearcast.jobs.thickness.interface:JOB",
    "fouling": "wearcast.jobs.fouling.interface:JOB",
    "calibration": "wearcast.jobs.calibration.interface:JOB",
    "lifetime": "wearcast.jobs.lifetime.interface:JOB",
    "health": "wearcast.jobs.health.interface:JOB",
    "backtest": "wearcast.fleet.interface:BACKTEST",
    "smooth": "wearcast.studies.interface:SMOOTH",
    "fuse": "wearcast.studies.interface:FUSE",
    "fit": "wearcast.studies.interface:FIT",
    "predict": "wearcast.studies.interface:PREDICT",
    "compare-filters": "wearcast.studies.interface:COMPARE_FILTERS",
    "compare-lags": "wearcast.studies.interface:COMPARE_LAGS",
    "inspect": "wearcast.tables.schema.options:INSPECT",
}


@cache
def job_called(name: str) -> Job:
    return resolve_name(JOBS[name])


def page_jobs() -> dict[str, Job]:
    """The jobs that have a place on the web page."""
    return {name: job for name in JOBS if (job := job_called(name)).main}
