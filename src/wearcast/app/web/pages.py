"""The pages: choose a file, correct the settings, follow the run, read the report."""

from io import BytesIO
from typing import Any

from flask import (
    Blueprint,
    Flask,
    abort,
    current_app,
    g,
    redirect,
    render_template,
    request,
    send_file,
    url_for,
)
from flask.typing import ResponseReturnValue as Answer
from werkzeug.exceptions import HTTPException

from wearcast.app.spelling import flag
from wearcast.app.web import forms
from wearcast.app.web.calls import Call
from wearcast.app.web.guard import REPORT_POLICY, guard
from wearcast.app.web.preview import Preview
from wearcast.app.web.runs import OUR_FAULT, Run
from wearcast.app.web.uploads import IDLE_HOURS, Desk, Desks
from wearcast.core.errors import InputError
from wearcast.simulate.examples import EXAMPLES
from wearcast.simulate.exchanger import EXCHANGER_FILE

MOST_BYTES = 200_000_000
_EXAMPLES = {name: one for name, one in EXAMPLES.items() if one.command in forms.JOBS}

pages = Blueprint("pages", __name__)
desk_pages = Blueprint("desk", __name__, url_prefix="/uploads/<token>")


def create_app(desks: Desks, host: str = "127.0.0.1") -> Flask:
    """The web application, for a server that listens on `host`."""
    app = Flask(__name__)
    app.config.update(DESKS=desks, MAX_CONTENT_LENGTH=MOST_BYTES)
    app.add_template_filter(flag)
    guard(app, host)
    app.register_blueprint(pages)
    app.register_blueprint(desk_pages)
    return app


@pages.get("/")
def home(error: str | None = None) -> str:
    return render_template(
        "home.html", examples=_EXAMPLES, most=_limit(), idle_hours=IDLE_HOURS, error=error
    )


@pages.app_errorhandler(404)
def missing(error: HTTPException) -> Answer:
    return home("That page is gone: uploads are kept only for a while. Choose the file again."), 404


@pages.app_errorhandler(413)
def too_large(error: HTTPException) -> Answer:
    message = f"The page takes files of up to {_limit()}. Use the wearcast command for larger ones."
    return (settings(InputError(message)) if "desk" in g else home(message)), 413


@pages.app_errorhandler(500)
def failed(error: HTTPException) -> Answer:
    return home(OUR_FAULT), 500


@pages.post("/uploads")
def upload() -> Answer:
    file = request.files.get("table")
    if not file or not file.filename:
        return home("Choose a file first."), 400
    desk = _desks().new()
    desk.keep("table", file.filename, file.stream)
    return _go("settings", desk)


@pages.post("/examples")
def example() -> Answer:
    chosen = _EXAMPLES.get(request.form.get("example", "")) or abort(404)
    desk = _desks().new()
    desk.job, desk.entered, desk.simulated = chosen.command, dict(chosen.options), True
    for name, content in chosen.files().items():
        role = next((option for option, value in chosen.options.items() if value == name), "table")
        desk.entered.pop(role, None)
        desk.keep(role, name, BytesIO(content))
    return _go("settings", desk)


@pages.get("/exchanger.toml")
def template() -> Answer:
    return _attachment("exchanger.toml", EXCHANGER_FILE.encode())


@desk_pages.url_value_preprocessor
def take_token(endpoint: str | None, values: dict[str, Any] | None) -> None:
    g.token = (values or {}).pop("token")


@desk_pages.url_defaults
def give_token(endpoint: str, values: dict[str, Any]) -> None:
    values.setdefault("token", g.get("token"))


@desk_pages.before_request
def find_desk() -> None:
    g.desk = _desks().find(g.token) or abort(404)


@desk_pages.get("/")
def settings(error: InputError | None = None) -> str:
    desk: Desk = g.desk
    job, preview = forms.JOBS[desk.job], Preview.of(Call.of(desk))
    error = error or (desk.run and desk.run.error) or preview.problem
    in_use = {*desk.uploads, *filter(desk.entered.get, desk.entered), error and error.option}
    return render_template(
        "settings.html",
        desk=desk,
        job=job,
        jobs=forms.JOBS,
        sheet=forms.SHEET,
        preview=preview,
        error=error,
        more_in_use=any(one.name in in_use for one in job.more),
    )


@desk_pages.post("/")
def change() -> Answer:
    """Keep what was entered, and run if asked. Any change stops a run that is under way."""
    desk: Desk = g.desk
    form = request.form
    desk.forget_run()
    if form.get("job") in forms.JOBS:
        desk.job = form["job"]
    desk.entered |= {name: form[name] for name in forms.TYPED if name in form}
    for role in forms.FILES:
        if role in form.getlist("drop"):
            desk.drop(role)
        if (file := request.files.get(role)) and file.filename:
            desk.keep(role, file.filename, file.stream)
    if "run" not in form:
        return _go("settings", desk)
    desk.run = Run(Call.of(desk).outputs)
    desk.run.start()
    return _go("result", desk)


@desk_pages.get("/result")
def result() -> Answer:
    run = g.desk.run
    page = {"working": "working.html", "done": "report.html"}.get(run.state if run else "")
    return render_template(page, desk=g.desk) if page else _go("settings", g.desk)


@desk_pages.get("/progress")
def progress() -> Answer:
    run = g.desk.run or abort(404)
    stage, done, total = run.position
    return {"state": run.state, "stage": stage, "done": done, "total": total}


@desk_pages.get("/report")
def report() -> Answer:
    return _made("report.html"), {"Content-Security-Policy": REPORT_POLICY}


@desk_pages.get("/download/<name>")
def download(name: str) -> Answer:
    return _attachment(name, _made(name))


@desk_pages.get("/file/<role>")
def uploaded(role: str) -> Answer:
    kept = g.desk.uploads.get(role) or abort(404)
    return _attachment(kept.name, kept.path.read_bytes())


@desk_pages.post("/finish")
def finish() -> Answer:
    _desks().close(g.desk)
    return redirect(url_for("pages.home"), 303)


def _desks() -> Desks:
    return current_app.config["DESKS"]


def _limit() -> str:
    return f"{current_app.config['MAX_CONTENT_LENGTH'] / 1e6:g} MB"


def _go(page: str, desk: Desk) -> Answer:
    return redirect(url_for(f"desk.{page}", token=desk.token), 303)


def _made(name: str) -> bytes:
    return (g.desk.run and g.desk.run.files.get(name)) or abort(404)


def _attachment(name: str, content: bytes) -> Answer:
    return send_file(BytesIO(content), "application/octet-stream", True, name)
