"""The two commands that are not jobs: `example` and `serve`."""

import os
import sys
import threading
from pathlib import Path
from typing import Annotated, Any

from wearcast.app.console import print_remark
from wearcast.app.running import print_result
from wearcast.app.spelling import command_line
from wearcast.core.errors import InputError
from wearcast.core.options import Job, Kind, Option, with_options

_OPTIONS = "Options"


class ServeOptions:
    host = Option(
        "Host",
        "The address to listen on. Any but this machine's own lets others reach the page.",
        default="127.0.0.1",
        section=_OPTIONS,
        placeholder="ADDRESS",
    )
    port = Option(
        "Port", "The port to listen on; 0 takes any free one.", Kind.INTEGER, 8765, section=_OPTIONS
    )
    browser = Option(
        "Browser",
        "Open the page in a browser. By default it opens, from a terminal on a desktop.",
        Kind.YES_NO,
        True,
        section=_OPTIONS,
    )


class ExampleOptions:
    out = Option(
        "Folder",
        "The folder to write into. By default, the current one.",
        section=_OPTIONS,
        placeholder="FOLDER",
    )
    force = Option(
        "Force", "Replace files of the same names.", Kind.SWITCH, False, section=_OPTIONS
    )


ExampleName = Annotated[str | None, Option("Name", "Which example. Leave it out to see them all.")]
TOOLS = {
    "example": Job(
        "example",
        "Examples",
        "Write a simulated example's files, or list the examples.",
        f"{__name__}:example",
        ExampleOptions,
        inputs={"name": ExampleName},
    ),
    "serve": Job(
        "serve",
        "Web page",
        "Start the web page, for those who do not type commands.",
        f"{__name__}:serve",
        ServeOptions,
        inputs={},
    ),
}


@with_options(ServeOptions)
def serve(**options: Any) -> None:
    import webbrowser

    from wearcast.app.web import guard, server

    def ready(address: str) -> None:
        print_result(f"The page is at {address} until you press Ctrl-C here.")
        if not guard.is_loopback(options["host"]):
            print_remark(
                "Warning: there is no login. Anyone who can reach this address can use it."
            )
        if options["browser"] and sys.stdout.isatty() and _has_desktop():
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    server.serve(options["host"], options["port"], ready)


def _has_desktop() -> bool:
    """Without one, a text browser would take over the terminal."""
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())


@with_options(ExampleOptions)
def example(name: ExampleName, **options: Any) -> None:
    from wearcast.app.examples import EXAMPLES, example_called

    if name is None:
        print_result("Examples, all simulated. Write one out with: wearcast example NAME\n")
        for known, entry in EXAMPLES.items():
            print_result(f"  {known:<13}{entry.about}")
        return
    chosen, out = example_called(name), Path(options["out"] or "")
    files = chosen.files()
    paths = {file: str(out / file) for file in files}
    _write({out / file: content for file, content in files.items()}, options["force"])
    inputs = [path for file, path in paths.items() if file not in chosen.options.values()]
    flags = {option: paths.get(value, value) for option, value in chosen.options.items()}
    print_result(f"Wrote {' and '.join(paths.values())}: {chosen.about}. The data is simulated.")
    print_result(f"Next, run:\n\n  {command_line(chosen.command, inputs, flags)}\n")
    print_result("Add --out FOLDER for a report with charts.")


def _write(files: dict[Path, bytes], force: bool) -> None:
    """Examples double as templates, so a file that differs may hold the user's own work."""
    from wearcast.core.files import write_whole

    for path, content in files.items():
        if not force and path.is_file() and path.read_bytes() != content:
            raise InputError(
                f"{path} is already there, and differs from the example. "
                "Pass --out for another folder, or --force to replace it."
            )
    write_whole(files)
