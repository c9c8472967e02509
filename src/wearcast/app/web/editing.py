"""Changing a draft by what a form posted, with first guesses for new files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

from werkzeug.datastructures import FileStorage, MultiDict

from wearcast.app.values import split_items
from wearcast.app.web.controls import control_names, file_roles
from wearcast.app.web.draft import READINGS, Draft, Upload, is_text_box
from wearcast.app.web.preview import Preview
from wearcast.app.web.uploads import Workspace
from wearcast.catalogue import page_jobs
from wearcast.core.errors import InputError
from wearcast.core.options import Kind
from wearcast.tables import words
from wearcast.tables.questions import NoRows


def apply_form(
    space: Workspace, form: MultiDict[str, str], files: MultiDict[str, FileStorage]
) -> Draft:
    """The workspace's draft, with all that the form of settings holds.

    The form's controls are those of the job in `fields_of`, even as another job is being chosen.
    """
    jobs, before = page_jobs(), space.draft
    chosen = form["job"] if form.get("job") in jobs else before.job_name
    draft = replace(before, job_name=form["fields_of"] if form.get("fields_of") in jobs else chosen)
    draft = draft.with_words({n: tuple(form.getlist(n)) for n in control_names(draft) if n in form})
    roles, uploads = file_roles(draft), []
    for upload in draft.uploads:
        role = form.get(f"role.{upload.key}", "")
        role = role if role in roles else upload.role
        if upload.key not in form.getlist("remove"):
            new = store_files(space, files.getlist(f"replace.{upload.key}"))
            uploads += [replace(one, role=role) for one in new or [upload]]
    for role in roles.keys() - {READINGS}:
        if new := store_files(space, files.getlist(role)):
            uploads = [one for one in uploads if one.role != role]
            uploads += [replace(one, role=role) for one in new]
    asked = tuple(form.getlist("asked")) if chosen == draft.job_name else ()
    draft = replace(draft, uploads=tuple(uploads), job_name=chosen, asked=asked)
    return with_files(draft, store_files(space, files.getlist(READINGS)))


def store_files(space: Workspace, files: Iterable[FileStorage]) -> list[Upload]:
    return [space.keep(file.filename, file.stream) for file in files if file.filename]


def with_files(draft: Draft, new: Sequence[Upload]) -> Draft:
    """A file takes the place and the role of one with its name. Any other's role is guessed."""
    uploads = list(draft.uploads)
    for upload in new:
        same = [at for at, old in enumerate(draft.uploads) if old.name == upload.name]
        if same:
            uploads[same[0]] = replace(upload, role=uploads[same[0]].role)
        else:
            alone = len(new) == 1 and not draft.files(READINGS)
            uploads.append(replace(upload, role=_likely_role(upload, alone)))
    return replace(draft, uploads=tuple(uploads))


def with_new_readings(draft: Draft, new: Sequence[Upload]) -> Draft:
    others = tuple(upload for upload in draft.uploads if upload.role != READINGS)
    return with_files(replace(draft, uploads=others), new)


def with_options_typed(draft: Draft, typed: Mapping[str, str]) -> Draft:
    """The draft with options as the command takes them, such as an example's."""
    entered = {}
    for name, text in typed.items():
        option = draft.job.options[name]
        entered[name] = (text,) if is_text_box(option) else tuple(split_items(option, [text]))
        if Kind.PAIRS in option.kind:
            pairs = [item.partition("=") for item in split_items(option, [text])]
            entered[f"{name}.key"], _, entered[name] = zip(*pairs, strict=True)
    return draft.with_words(entered)


def first_draft(uploads: Sequence[Upload]) -> Draft:
    """A first draft, for the job that these files suggest."""
    draft = with_files(Draft(), uploads)
    if not draft.files(READINGS):  # The roles guessed left no readings.
        tables = [one for one in draft.uploads if one.role in ("events", "drivers")]
        others = [one for one in draft.uploads if one not in tables]
        draft = Draft((*(replace(one, role=READINGS) for one in tables), *others))
    job = _likely_job(draft)
    return replace(draft, job_name=job, suggested=job)


def _likely_role(upload: Upload, alone: bool) -> str:
    """Guess a file's role from its name. A log of events is also known by having no numbers."""
    name = PurePath(upload.name)
    for job in page_jobs().values():
        for role, option in job.options.items():
            if option.template and PurePath(option.template()[0]).suffix == name.suffix.lower():
                return role
    if alone:
        return READINGS
    if words.holds(name.stem, words.EVENTS):
        return "events"
    if words.holds(name.stem, words.DRIVERS):
        return "drivers"
    try:
        kinds = Draft((upload,)).table().kinds
    except InputError as error:
        return "events" if isinstance(error, NoRows) else READINGS
    numbers = [column for column, kind in kinds.items() if kind == "numbers"]
    logged = any(words.is_only(column, words.EVENTS) for column in kinds)
    return "events" if not numbers or (logged and len(kinds) <= 3) else READINGS


def _likely_job(draft: Draft) -> str:
    """The job that has a file of its own here, or else the one with most clues in the headers."""
    jobs, roles = page_jobs(), {upload.role for upload in draft.uploads}
    for name, job in jobs.items():
        if any(Kind.FILE in one.kind and role in roles for role, one in job.options.items()):
            return name
    try:
        headers = list(draft.table().kinds)
    except InputError:
        headers = []

    def clues(name: str) -> int:
        phrases = set(map(words.plain, jobs[name].clues))
        return sum(any(words.holds(header, (one,)) for header in headers) for one in phrases)

    best = max(jobs, key=clues)
    # One clue, such as "sensor", may be chance. It counts only if that job can read the file, or
    # could once it is given a number, such as a limit.
    if clues(best) == 1 and (problem := Preview.of(replace(draft, job_name=best)).problem):
        wanted = jobs[best].options.get(problem.option or "")
        if not wanted or not wanted.kind & (Kind.NUMBER | Kind.PAIRS):
            return draft.job_name
    return best
