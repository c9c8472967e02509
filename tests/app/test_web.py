import io
import json
import mimetypes
import re
import shlex
from html import unescape
from pathlib import Path

import pytest

from wearcast.app.examples import EXAMPLES
from wearcast.app.web import uploads
from wearcast.app.web.pages import create_app
from wearcast.app.web.uploads import Workspaces
from wearcast.catalogue import page_jobs

RUN = {"below": "5", "method": "drift"}
ON_THE_PAGE = [name for name, one in EXAMPLES.items() if one.command in page_jobs()]


def results(client, page):
    return json.loads(client.get(f"{page.request.path}download/results.json").data)


def stored(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def question(page):
    found = re.search(r'role="alert">([^<]*)', page.text)
    return found and unescape(found[1])


def file_of(text, name):
    return io.BytesIO(text.encode()), name


def test_two_uploads_get_their_own_results(client, upload, finished, walls):
    names = {upload(walls(pair)): set(pair) for pair in (("a", "b"), ("c", "d"))}
    for address, own in names.items():
        assert {row["asset"] for row in results(client, finished(address, RUN))["assets"]} == own


def test_the_reports_command_repeats_the_run(client, upload, finished, walls, command):
    events = "asset,time,event\nfast,3.5,replacement\n"
    more = {"events": file_of(events, "log.csv"), "site": "Unit 2"}
    page = finished(upload(walls(), "my walls.csv"), RUN | more)
    report = unescape(client.get(f"{page.request.path}report").text)
    line = re.search(r"wearcast assess 'my walls.csv'[^<]*", report)[0]
    assert {"log.csv", "Unit 2", "drift"} < set(shlex.split(line))
    Path("my walls.csv").write_text(walls())
    Path("log.csv").write_text(events)
    by_command, by_page = json.loads(command(f"{line} --json").out), results(client, page)
    assert by_command["assets"] == by_page["assets"]
    assert by_command["inputs"] == by_page["inputs"]


@pytest.mark.parametrize("name", ON_THE_PAGE)
def test_an_example_needs_no_answer_and_its_files_suggest_its_job(client, name):
    page = client.post("/examples", data={"example": name}, follow_redirects=True)
    assert "simulated" in page.text
    assert not question(page)
    files = [(io.BytesIO(content), file) for file, content in EXAMPLES[name].files().items()]
    page = client.post("/uploads", data={"table": files}, follow_redirects=True)
    assert f'value="{EXAMPLES[name].command}" checked' in page.text


def test_one_word_of_another_job_does_not_suggest_it(client, upload, walls):
    assert 'value="assess" checked' in client.get(upload(walls().replace("asset", "Sensor"))).text


@pytest.mark.parametrize("name", [name for name in page_jobs() if name != "assess"])
def test_every_job_runs_from_its_example(client, finished, name):
    examples = [known for known, one in EXAMPLES.items() if one.command == name]
    assert examples, "Give the job an example in app/examples.py."
    address = client.post("/examples", data={"example": examples[0]}).location
    page = finished(address, {"method": "drift"})
    assert not question(page)
    assert f"wearcast {name}" in client.get(f"{page.request.path}report").text
    for link in re.findall(r'href="([^"]*/download/[^"]*)"', page.text):
        assert client.get(link).data


@pytest.mark.parametrize("name", page_jobs())
def test_every_option_has_a_control_in_the_pages_words(client, upload, walls, name):
    page = client.post(upload(walls()), data={"job": name, "sheet": "1"}, follow_redirects=True)
    for option, one in page_jobs()[name].options.items():
        assert (f'id="{option}"' in page.text) == one.on_page
    assert not re.search(r"`|--[a-z]", page.text)


def test_a_failed_run_marks_its_field_and_keeps_the_form(upload, finished, walls):
    page = finished(upload(walls()), {**RUN, "level": "90"})
    assert "between 0 and 1" in question(page)
    assert re.search(r'name="level" aria-invalid="true"[^>]* value="90"', page.text)
    assert re.search(r'name="below"[^>]* value="5"', page.text)


def test_a_word_for_a_number_is_asked_about_by_its_label(upload, finished, walls):
    page = finished(upload(walls()), {**RUN, "level": "high"})
    assert question(page).startswith("“Interval level” must be a number")


def test_ambiguous_dates_are_asked_about(client, upload):
    address = upload("date,value\n01/02/2020,3\n01/03/2021,4\n01/04/2022,5\n")
    assert 'name="dayfirst" aria-invalid' in client.get(address).text
    page = client.post(address, data={"dayfirst": "yes", "above": "9"}, follow_redirects=True).text
    assert 'role="alert"' not in page
    assert "2020-02-01" in page


@pytest.mark.parametrize("job", ["assess", "thickness"])
def test_several_columns_of_readings_can_be_chosen(client, upload, finished, job):
    lines = [f"A,{2015 + n}-03-20,{9 - 0.1 * n:.1f},{8 - 0.5 * n:.1f}" for n in range(5)]
    address = upload("\n".join(["Tag,Date,Alpha,Beta", *lines]))
    page = finished(address, {**RUN, "job": job, "value": ["Alpha", "Beta", ""], "unit": "mm"})
    assert min(row["last_reading"] for row in results(client, page)["assets"]) == 6


def test_an_empty_file_is_explained(client, upload):
    assert "walls.csv is empty" in client.get(upload("")).text


def test_users_text_stays_text(client, upload, finished, walls):
    markup = "<img src=x>"
    address = upload(walls((markup, "b")).replace("value", markup), f"{markup}.csv")
    pages = [finished(address, RUN), client.get(f"{address}runs/1/report")]
    pages.append(client.post(address, data={"below": f'">{markup}'}, follow_redirects=True))
    for page in pages:
        assert "&lt;img" in page.text
        assert markup not in page.text
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]


def test_a_form_cannot_name_a_file_on_the_server(client, upload, finished, walls, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("asset,time,event\nfast,3.5,replacement\n")
    for text in (walls(), walls().replace("\n", ",\n").replace(",\n", f",{log}\n", 1)):
        address = upload(text)
        assert 'name="events" aria-invalid' in finished(address, {**RUN, "events": str(log)}).text


def test_a_list_cannot_name_files_on_the_server(client, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("pump,time\nP-01,3\n")
    address = client.post("/examples", data={"example": "pumps"}).location
    for typed in (f"{log}", f"{log},{log}", "-"):
        page = client.post(address, data={"failed": typed}, follow_redirects=True)
        assert "To give a file, choose it" in question(page)


def test_uploads_get_our_names_and_are_deleted(client, upload, walls, tmp_path):
    address = upload(walls(), "../../mine.csv")
    (path,) = stored(tmp_path)
    assert "mine" not in str(path.relative_to(tmp_path))
    client.post(f"{address}finish")
    assert not list(tmp_path.iterdir())
    assert client.get(address).status_code == 404


def test_idle_and_surplus_uploads_are_deleted(workspaces, upload, walls, tmp_path, monkeypatch):
    for _ in range(uploads.MOST_WORKSPACES + 2):
        upload(walls())
    workspaces.close_idle()
    assert len(stored(tmp_path)) == uploads.MOST_WORKSPACES
    monkeypatch.setattr(uploads, "IDLE_HOURS", -1)
    workspaces.close_idle()
    assert not stored(tmp_path)


def test_a_large_upload_is_refused(client, tmp_path):
    client.application.config["MAX_CONTENT_LENGTH"] = 100_000
    answer = client.post("/uploads", data={"table": (io.BytesIO(bytes(200_000)), "big.csv")})
    assert answer.status_code == 413
    assert "0.1 MB" in answer.text
    assert not stored(tmp_path)


@pytest.mark.parametrize(
    ("listening", "asked", "status"),
    [
        ("127.0.0.1", "localhost:8765", 200),
        ("127.0.0.1", "[::1]:8765", 200),
        ("127.0.0.1", "other.example", 400),
        ("127.0.0.1", "localhost.other.example", 400),
        ("127.0.0.1", "192.0.2.7", 400),
        ("0.0.0.0", "192.0.2.7:8765", 200),
        ("0.0.0.0", "other.example", 400),
    ],
)
def test_foreign_host_headers_are_refused(workspaces, listening, asked, status):
    client = create_app(workspaces, listening).test_client()
    assert client.get("/", headers={"Host": asked}).status_code == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"}, 303),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Referer": "http://other.example/page"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_cross_site_posts_are_refused(client, headers, status):
    answer = client.post("/examples", data={"example": "lasers"}, headers=headers)
    assert answer.status_code == status


def test_a_run_shows_its_progress_and_can_be_stopped(client, upload, walls, held):
    run = client.post(upload(walls()), data={**RUN, "run": "yes"}).location
    assert "<progress" in client.get(run).text
    told = client.get(f"{run}progress").json
    assert told == {"state": "working", "stage": "Forecasting", "done": 1, "total": 4}
    client.post(f"{run}stop")
    assert "was stopped" in client.get(run).text


def test_the_script_loads_whatever_the_registry_says(tmp_path, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("page.js")[0] == "text/plain"
    client = create_app(Workspaces(tmp_path)).test_client()
    assert client.get("/static/page.js").mimetype == "text/javascript"
    assert client.get("/static/page.css").mimetype == "text/css"


def test_a_download_that_fails_leaves_the_report(client, upload, finished, walls, monkeypatch):
    monkeypatch.setattr("wearcast.report.writing.workbook_bytes", lambda *given: 1 / 0)
    run = finished(upload(walls()), RUN).request.path
    assert "a fault of its own" in question(client.get(f"{run}download/results.xlsx"))
    assert "fast" in client.get(f"{run}report").text


def test_a_fault_of_ours_leaves_the_settings_usable(client, upload, walls, monkeypatch):
    monkeypatch.setattr("wearcast.app.web.preview.gather", lambda *table, **options: 1 / 0)
    page = client.get(upload(walls()))
    assert "a fault of its own" in question(page)
    assert 'id="job-thickness"' in page.text
