from inspect import signature
from typing import Annotated, Any

import pytest

from wearcast.core.options import Kind, Option, picked, with_options


class Shared:
    level = Option("Level", "How sure to be.", Kind.NUMBER, 0.9)


class Own(Shared):
    target = Option("Target", "What to predict.", python="Any text.", required=True)


@with_options(Own)
def job(table: Annotated[str, Option("File", "The readings.")], **options: Any):
    """Do the job.

    Returns
    -------
    Its options.
    """
    return options


def test_a_function_gets_every_option_of_its_groups():
    assert job("a.csv", target="y") == {"level": 0.9, "target": "y"}
    assert picked(Shared, job("a.csv", target="y", level=0.5)) == {"level": 0.5}


@pytest.mark.parametrize(("given", "named"), [({"target": "y", "levl": 1}, "levl"), ({}, "target")])
def test_a_wrong_call_fails_as_any_functions_does(given, named):
    with pytest.raises(TypeError, match=rf"job\(\).*{named}"):
        job("a.csv", **given)


def test_help_lists_the_options():
    assert str(signature(job)) == "(table, *, level=0.9, target)"
    places = [job.__doc__.index(text) for text in ("The readings", "predict. Any text", "Returns")]
    assert places == sorted(places)
