"""A survey's folder: one writer at a time, and files that change together."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import filelock

from fastfruit.errors import InputError
from fastfruit.formats.documents import write_whole


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """The system frees the lock when its process dies."""
    (out / "passes").mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(out / "passes" / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"another survey is writing to {out}; wait until it ends, or choose another --out") from None
    with held:
        for leftover in (out / "passes").glob(".*.partial"):
            shutil.rmtree(leftover, ignore_errors=True)
        yield


def replace_files(folder: Path, contents: Mapping[str, bytes | None], *, scratch: Path) -> None:
    """Writes all of them, or leaves all as they were. `None` removes a file. `scratch` is on the same disk.

    Every old file leaves before a new one comes, so that not even a crash mixes the two.
    """
    if taken := next((folder / name for name in contents if (folder / name).is_dir()), None):
        raise InputError(f"{taken} is a folder, where a file is to be written; move it away")
    written = {name: content for name, content in contents.items() if content is not None}
    try:
        with tempfile.TemporaryDirectory(".partial", ".", scratch) as staging, ExitStack() as undo:
            for name, content in written.items():
                write_whole(Path(staging, name), content)
            moves = [(folder / name, Path(staging, f"old-{name}")) for name in contents if (folder / name).exists()]
            for before, after in moves + [(Path(staging, name), folder / name) for name in written]:
                before.replace(after)
                undo.callback(after.replace, before)
            undo.pop_all()
    except OSError as error:
        raise InputError(
            f"{folder}: its files stay as they were: {error.strerror or error}; check the free space, and close "
            "programs that have them open"
        ) from None
