"""The commands that help a user start."""

import os
import sys
import threading
import webbrowser
from pathlib import Path

from wearcast.app.console import remark
from wearcast.app.options import File, Flag, Fleet, Reading, keywords
from wearcast.app.running import printed
from wearcast.app.spelling import command_line
from wearcast.core.errors import InputError
from wearcast.core.files import write_whole


def inspect(
    file: File, /, *, fleet: Fleet | None = None, reading: Reading | None = None, json: Flag = False
) -> None:
    """Show how a file is understood, and its problems by spreadsheet row.

    Parameters
    ----------
    json
        Print it as one JSON object.
    """
    from wearcast.tables.schema import inspection

    print(printed(inspection.inspect(file, **keywords(fleet, reading)), json))


def serve(*, host: str = "127.0.0.1", port: int = 8765, browser: bool = True) -> None:
    """Start the web page, for those who do not type commands.

    Parameters
    ----------
    host
        The address to listen on. By default only this machine can reach the page.
    port
        The port to listen on; 0 takes any free one.
    browser
        Open the page in a browser, when run from a terminal on a desktop.
    """
    from wearcast.app.web import guard, server

    def ready(address: str) -> None:
        print(f"The page is at {address} until you press Ctrl-C here.", flush=True)
        if not guard.is_loopback(host):
            remark("Warning: there is no login. Anyone who can reach this address can use it.")
        if browser and sys.stdout.isatty() and _has_desktop():
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    server.serve(host, port, ready)


def _has_desktop() -> bool:
    """Without one, a text browser would take over the terminal."""
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())


def example(name: str | None = None, /, *, out: Path = Path(), force: Flag = False) -> None:
    """Write a simulated example's files, or list the examples.

    Parameters
    ----------
    name
        Which example. Leave it out to see them all.
    out
        The folder to write into.
    force
        Replace files of the same names.
    """
    from wearcast.simulate.examples import EXAMPLES, example_called

    if name is None:
        print("Examples, all simulated. Write one out with: wearcast example NAME\n")
        for known, entry in EXAMPLES.items():
            print(f"  {known:<11}{entry.about}")
        return
    chosen = example_called(name)
    files = chosen.files()
    paths = {file: str(out / file) for file in files}
    _write({out / file: content for file, content in files.items()}, force)
    inputs = [path for file, path in paths.items() if file not in chosen.options.values()]
    options = {option: paths.get(value, value) for option, value in chosen.options.items()}
    print(f"Wrote {' and '.join(paths.values())}: {chosen.about}. The data is simulated.")
    print(f"Next, run:\n\n  {command_line(chosen.command, inputs, options)}\n")
    print("Add --out FOLDER for a report with charts.")


def _write(files: dict[Path, bytes], force: bool) -> None:
    """Examples double as templates, so a file that differs may hold the user's own work."""
    for path, content in files.items():
        if not force and path.is_file() and path.read_bytes() != content:
            raise InputError(
                f"{path} is already there, and differs from the example. "
                "Pass --out for another folder, or --force to replace it."
            )
    write_whole(files)
