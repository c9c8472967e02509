import pytest

from wearcast.tables.schema.gathering import gather

SURVEY = """Location,Circuit,Date,Thickness (mm),t_min
007,Crude,2015-03-14,12.45,6.5
007,Crude,2018-06-21,12.125,6.5
007,Crude,2021-11-05,11.8,6.5
P-2,Overhead,2015-03-14,9.9,4
P-2,Overhead,2018-06-21,9.25,4
P-2,Overhead,2021-11-05,8.9,4
"""


@pytest.fixture
def write(tmp_path):
    def write(text, name="survey.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        return path

    return write


@pytest.fixture
def survey_text():
    return SURVEY


@pytest.fixture
def survey(write):
    return write(SURVEY, "clean.csv")


@pytest.fixture(scope="session")
def contents():
    """What a source holds, as plain values that can be compared."""

    def contents(source, **options):
        return {
            a.name: (a.signal.time.round(7).tolist(), a.signal.value.tolist(), a.limit, a.group)
            for a in gather(source, **options).assets
        }

    return contents
