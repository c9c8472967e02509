import io
import json
import threading
from html import unescape
from pathlib import Path

import pytest

from wearcast.app.web import uploads as desks_module
from wearcast.app.web.pages import create_app
from wearcast.app.web.runs import Run

RUN = {"run": "yes", "below": "5", "method": "drift"}


def results(client, address):
    return json.loads(client.get(f"{address}download/results.json").data)


def stored(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_two_uploads_at_once_get_their_own_results(client, upload, finished, walls):
    names = {upload(walls(pair)): set(pair) for pair in (("a", "b"), ("c", "d"))}
    for address in names:
        client.post(address, data=RUN)
    for address, own in names.items():
        finished(address)
        assert {row["asset"] for row in results(client, address)["assets"]} == own


def test_the_reports_command_repeats_the_run(client, upload, finished, walls, command):
    events = "asset,time,event\nfast,3.5,replacement\n"
    address = upload(walls(), "my walls.csv")
    client.post(address, data={**RUN, "events": (io.BytesIO(events.encode()), "log.csv")})
    finished(address)
    line = "wearcast assess 'my walls.csv' --below 5 --method drift --events log.csv"
    assert line in unescape(client.get(f"{address}report").text)
    Path("my walls.csv").write_text(walls())
    Path("log.csv").write_text(events)
    assert json.loads(command(f"{line} --json").out) == results(client, address)


@pytest.mark.parametrize("name", ["thickness", "fouling"])
def test_the_other_assessments_run_from_their_examples(client, finished, name):
    address = client.post("/examples", data={"example": name}).location
    page = client.get(address).text
    assert "simulated" in page
    assert 'role="alert"' not in page
    client.post(address, data={"run": "yes", "method": "drift"})
    assert "<iframe" in finished(address).text
    assert f"wearcast {name}" in client.get(f"{address}report").text


def test_an_error_is_in_the_commands_words_and_keeps_the_form(
    client, upload, finished, walls, command
):
    address = upload(walls())
    client.post(address, data={**RUN, "level": "90"})
    page = unescape(finished(address).text)
    Path("walls.csv").write_text(walls())
    assert (
        command("wearcast assess walls.csv --level 90").err.removeprefix("Error:").strip() in page
    )
    assert 'name="level" aria-invalid="true" value="90"' in page
    assert 'name="below" value="5"' in page


def test_ambiguous_dates_are_asked_about(client, upload):
    address = upload("date,value\n01/02/2020,3\n01/03/2021,4\n01/04/2022,5\n")
    assert 'name="dayfirst" aria-invalid' in client.get(address).text
    page = client.post(address, data={"dayfirst": "yes"}, follow_redirects=True).text
    assert 'role="alert"' not in page
    assert "2020-02-01" in page


def test_an_empty_file_is_explained(client, upload):
    assert "walls.csv is empty" in client.get(upload("")).text


def test_users_text_stays_text(client, upload, finished, walls):
    markup = "<img src=x>"
    address = upload(walls((markup, "b")).replace("value", markup), f"{markup}.csv")
    client.post(address, data=RUN)
    pages = [finished(address), client.get(f"{address}report")]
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
        client.post(address, data={**RUN, "events": str(log)})
        assert 'name="events" aria-invalid' in finished(address).text


def test_uploads_get_our_names_and_are_deleted(client, upload, walls, tmp_path):
    address = upload(walls(), "../../mine.csv")
    (path,) = stored(tmp_path)
    assert "mine" not in str(path.relative_to(tmp_path))
    client.post(f"{address}finish")
    assert not list(tmp_path.iterdir())
    assert client.get(address).status_code == 404


def test_idle_and_surplus_uploads_are_deleted(desks, upload, walls, tmp_path, monkeypatch):
    for _ in range(desks_module.MOST_DESKS + 2):
        upload(walls())
    desks.close_idle()
    assert len(stored(tmp_path)) == desks_module.MOST_DESKS
    monkeypatch.setattr(desks_module, "IDLE_HOURS", -1)
    desks.close_idle()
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
def test_foreign_host_headers_are_refused(desks, listening, asked, status):
    client = create_app(desks, listening).test_client()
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


def test_a_run_shows_its_progress_and_can_be_stopped(client, desks):
    begun, ended = threading.Event(), threading.Event()

    def endless(progress):
        try:
            while True:
                progress("Forecasting", 1, 4)
                begun.set()
        finally:
            ended.set()

    desk = desks.new()
    desk.keep("table", "walls.csv", io.BytesIO())
    desk.run, address = Run(endless), f"/uploads/{desk.token}/"
    desk.run.start()
    assert begun.wait(60)
    page, told = client.get(f"{address}result").text, client.get(f"{address}progress").json
    client.post(address)
    assert ended.wait(10)
    assert "<progress" in page
    assert told == {"state": "working", "stage": "Forecasting", "done": 1, "total": 4}
