"""The commands that help a user start."""

from pathlib import Path

from wearcast.app.options import Flag
from wearcast.app.spelling import command_line
from wearcast.core.errors import InputError
from wearcast.core.files import write_whole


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
