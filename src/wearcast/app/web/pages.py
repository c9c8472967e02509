"""The pages: choose files, correct the settings, follow the run, read the report."""

import mimetypes
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

from flask import (
    Blueprint,
    Flask,
    Response,
    abort,
    current_app,
    g,
    redirect,
    render_template,
    request,
    send_file,
    url_for,
)
from flask.typing import ResponseReturnValue as Reply
from werkzeug.exceptions import HTTPException

from wearcast.app.examples import EXAMPLES
from wearcast.app.web import editing
from wearcast.app.web.controls import Form, file_roles, with_labels
from wearcast.app.web.draft import READINGS, Draft
from wearcast.app.web.guard import REPORT_POLICY, guard
from wearcast.app.web.preview import OUR_FAULT, Preview
from wearcast.app.web.runs import Run
from wearcast.app.web.uploads import IDLE_HOURS, Workspace, Workspaces
from wearcast.catalogue import page_jobs
from wearcast.core.errors import InputError
from wearcast.report.exports import download_name

MOST_BYTES = 200_000_000
_WAIT_SECONDS = 0.4  # Seconds that a request waits for a run to end, so that its end shows at once.
_EXAMPLES = {name: one for name, one in EXAMPLES.items() if one.command in page_jobs()}
_DOWNLOADS = {
    "results.xlsx": "Download workbook",
    "report.html": "Download report",
    "results.csv": "CSV",
    "results.json": "JSON",
}

pages = Blueprint("pages", __name__)
workspace_pages = Blueprint("workspace", __name__, url_prefix="/uploads/<token>")


def create_app(workspaces: Workspaces, host: str = "127.0.0.1") -> Flask:
    """The web application, for a server that listens on `host`."""
    # Windows takes these types from its registry, where other programs may have changed them.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app = Flask(__name__)
    app.config.update(WORKSPACES=workspaces, MAX_CONTENT_LENGTH=MOST_BYTES)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.add_template_filter(with_labels)
    guard(app, host)
    app.register_blueprint(pages)
    app.register_blueprint(workspace_pages)
    return app


@pages.get("/")
def home(error: str | None = None) -> str:
    return render_template(
        "home.html", examples=_EXAMPLES, most=_size_limit(), idle_hours=IDLE_HOURS, error=error
    )


@pages.app_errorhandler(404)
def missing(error: HTTPException) -> Reply:
    g.pop("space", None)
    return home("That page is gone: uploads are kept only for a while. Choose the file again."), 404


@pages.app_errorhandler(413)
def too_large(error: HTTPException) -> Reply:
    message = (
        f"The page takes files of up to {_size_limit()}. Use the wearcast command for larger ones."
    )
    return (settings(InputError(message)) if "space" in g else home(message)), 413


@pages.app_errorhandler(500)
def failed(error: HTTPException) -> Reply:
    return home(OUR_FAULT), 500


@pages.post("/uploads")
def upload() -> Reply:
    files = [file for file in request.files.getlist(READINGS) if file.filename]
    if not files:
        return home("Choose a file first."), 400
    space = _workspaces().new()
    space.draft = editing.first_draft(editing.store_files(space, files))
    return _redirect_to("settings", token=space.token)


@pages.post("/examples")
def example() -> Reply:
    chosen = _EXAMPLES.get(request.form.get("example", "")) or abort(404)
    space, files = _workspaces().new(), chosen.files()
    roles = {value: option for option, value in chosen.options.items() if value in files}
    uploads = [
        replace(space.keep(name, BytesIO(content)), role=roles.get(name, READINGS))
        for name, content in files.items()
    ]
    typed = {name: text for name, text in chosen.options.items() if text not in files}
    space.draft, space.simulated = (
        editing.with_options_typed(Draft(tuple(uploads), chosen.command), typed),
        True,
    )
    return _redirect_to("settings", token=space.token)


@pages.get("/template/<job>/<name>")
def template(job: str, name: str) -> Reply:
    option = (page_jobs().get(job) or abort(404)).options.get(name) or abort(404)
    file_name, text = option.template() if option.template else abort(404)
    return _attachment(BytesIO(text.encode()), file_name)


@workspace_pages.url_value_preprocessor
def take_token(endpoint: str | None, values: dict[str, Any] | None) -> None:
    g.token = (values or {}).pop("token")


@workspace_pages.url_defaults
def give_token(endpoint: str, values: dict[str, Any]) -> None:
    values.setdefault("token", g.get("token"))


@workspace_pages.before_request
def find_workspace() -> None:
    g.space = _workspaces().find(g.token) or abort(404)


@workspace_pages.get("/files")
def files() -> str:
    return home()


@workspace_pages.post("/files")
def replace_files() -> Reply:
    """New files in place of the readings, with the settings and the reports kept."""
    space: Workspace = g.space
    if new := editing.store_files(space, request.files.getlist(READINGS)):
        space.draft, space.simulated = editing.with_new_readings(space.draft, new), False
    return _redirect_to("settings")


@workspace_pages.get("/file/<key>")
def uploaded(key: str) -> Reply:
    kept = {upload.key: upload for upload in g.space.draft.uploads}.get(key) or abort(404)
    return _attachment(kept.path, kept.name)


@workspace_pages.get("/")
def settings(error: InputError | None = None) -> str:
    space: Workspace = g.space
    draft = space.draft
    preview = Preview.of(draft)
    last = [run.error for run in space.runs[-1:] if run.draft == draft]
    return render_template(
        "settings.html",
        draft=draft,
        jobs=page_jobs(),
        roles=file_roles(draft),
        preview=preview,
        form=Form.of(draft, preview, error or preview.problem or next(iter(last), None)),
    )


@workspace_pages.post("/")
def change() -> Reply:
    """Keep what was entered, and run if asked. Earlier runs are left as they are."""
    space: Workspace = g.space
    with space.lock:
        space.draft = editing.apply_form(space, request.form, request.files)
    if "run" not in request.form or Preview.of(space.draft).problem:
        return _redirect_to("settings")
    run = space.start_run()
    run.ended.wait(_WAIT_SECONDS)
    return _redirect_to("result", number=run.number)


@workspace_pages.get("/runs/<int:number>/")
def result(number: int) -> Reply:
    run = _run(number)
    if run.state == "failed" and run is g.space.runs[-1] and run.draft == g.space.draft:
        return _redirect_to("settings")
    extras = {one.name: one.label for one in run.draft.job.extra_files.values()}
    downloads = {name: (_DOWNLOADS | extras).get(name, name) for name in (*_DOWNLOADS, *run.files)}
    page = "report.html" if run.state == "done" else "working.html"
    return render_template(page, run=run, draft=run.draft, downloads=downloads)


@workspace_pages.get("/runs/<int:number>/progress")
def progress(number: int) -> Reply:
    run = _run(number)
    run.ended.wait(_WAIT_SECONDS)
    stage, done, total = run.position
    return {"state": run.state, "stage": stage, "done": done, "total": total}


@workspace_pages.post("/runs/<int:number>/stop")
def stop(number: int) -> Reply:
    _run(number).stop()
    return _redirect_to("settings")


@workspace_pages.post("/runs/<int:number>/settings")
def reopen(number: int) -> Reply:
    """Take up this run's files and settings again."""
    g.space.draft = _run(number).draft
    return _redirect_to("settings")


@workspace_pages.get("/runs/<int:number>/report")
def report(number: int) -> Reply:
    return _output_path(number, "report.html").read_bytes(), {
        "Content-Security-Policy": REPORT_POLICY
    }


@workspace_pages.get("/runs/<int:number>/download/<name>")
def download(number: int, name: str) -> Reply:
    source = _run(number).draft.files(READINGS)[0].name
    return _attachment(_output_path(number, name), download_name(source, name))


@workspace_pages.get("/finish")
def confirm() -> str:
    return render_template("finish.html", draft=g.space.draft)


@workspace_pages.post("/finish")
def finish() -> Reply:
    _workspaces().close(g.space)
    return redirect(url_for("pages.home"), 303)


def _workspaces() -> Workspaces:
    return current_app.config["WORKSPACES"]


def _size_limit() -> str:
    return f"{current_app.config['MAX_CONTENT_LENGTH'] / 1e6:g} MB"


def _redirect_to(page: str, **values: Any) -> Reply:
    return redirect(url_for(f"workspace.{page}", **values), 303)


def _run(number: int) -> Run:
    return g.space.runs[number - 1] if 0 < number <= len(g.space.runs) else abort(404)


def _output_path(number: int, name: str) -> Path:
    run = _run(number)
    if (path := run.output_path(name)) is None:
        abort(Response(home(str(run.error)), 500) if run.error and name in run.files else 404)
    return path


def _attachment(content: Path | BytesIO, name: str) -> Reply:
    return send_file(content, "application/octet-stream", True, name)
