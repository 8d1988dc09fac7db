"""Computes each pass once, on this machine's cores or on a Dask cluster."""

import hashlib
import logging
import multiprocessing
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, as_completed, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import msgspec

from fastfruit.config import Config
from fastfruit.crops import CROPS, DEFAULT_CROP
from fastfruit.errors import InputError, import_extra
from fastfruit.formats.documents import read_document, text_name, write_whole
from fastfruit.inference.layout import INFO_FILE
from fastfruit.inference.model import SHIPPED
from fastfruit.methods.thermal import SVM_FILE
from fastfruit.sources import sets
from fastfruit.survey.counting import count_source
from fastfruit.survey.records import PASS_FILE, VERSION, Pass

_FILE_SETTINGS = ("model", "camera", "trajectory", "hue")
_INPUT_SUFFIXES = sets.DEPTH_SUFFIXES | {".json", ".yaml", ".yml", ".onnx", ".db3", ".mcap", ".zstd"}
_NO_INPUTS = ("summary.json", "annotations.json", "scores.json", "mistakes.jpg")
# A stored pass must outlive an upgrade, since growers write its ids on their trees. So the digest that names it never
# changes its recipe, and a setting that version 1 lacked counts only where it is not the default.
_DIGEST_SALTS = ("0.1.0", "2415bc6615277284ebd9d34f6e40a4141d26a8cbc6d2beb30d64a8e8c9b6e266")
_VERSION_1_SETTINGS = (
    *("version", "method", "model", "classes", "zoom", "min_score", "threads", "precision", "hue", "stages", "camera"),
    *("device", "fps", "resolution", "exposure_ms", "realtime", "topics", "rate_hz", "priority", "track", "base_frame"),
    *("base_from_camera", "trajectory", "flange_from_camera", "gripper_radius_mm", "workspace_m", "approach_mm"),
    "pick_diameter_mm",
)
MOST_THREADS = 4  # for one pass
MOST_WORKERS = 61  # Windows allows a pool no more
_NO_SCHEDULER = "the Dask scheduler was lost; start it again, and the same command resumes the survey"
_CALIBRATION_PARTS = ("calib_color.yaml", "color_camera.yaml")  # these are read with the files beside them


@dataclass(frozen=True)
class Job:
    """All paths are absolute, so that a worker elsewhere finds them on a shared disk."""

    name: str
    source: Path
    config: Config
    max_range_m: float
    folder: Path  # its name holds a digest of the source and the settings

    def stored(self) -> Pass | None:
        return stored_in(self.folder)


def stored_in(folder: Path) -> Pass | None:
    with suppress(InputError):
        return read_document(folder / PASS_FILE, Pass, "stored pass")
    return None


def plan(sources: list[Path], config: Config, max_range_m: float, out: Path) -> list[Job]:
    named = {key: Path(value).absolute() for key in _FILE_SETTINGS if _is_path(value := getattr(config, key))}
    config, jobs = config.replace(**named), []
    inputs = [
        _digest(path.parent if path.name in _CALIBRATION_PARTS else path, out, read=True) for path in named.values()
    ]
    given, defaults = config.for_files().to_text(), Config().to_dict()
    if not config.model and config.method != "keypoints":  # there, choosing the default crop changes nothing
        defaults["crop"] = DEFAULT_CROP
    stated = {key: value for key, value in given.items() if key in _VERSION_1_SETTINGS or value != defaults.get(key)}
    settings = msgspec.json.encode([_DIGEST_SALTS[0], stated, max_range_m, [_DIGEST_SALTS[1], *inputs]])
    for name, source in zip(_row_names(sources), sources, strict=True):
        source = source.absolute()
        around = (parent for parent in (source, source.parent) if parent.name.lower() in sets.COLOR_FOLDERS)
        content = _digest(next((parent.parent for parent in around), source), out, read=False)
        digest = hashlib.sha256(settings + os.fsencode(source.name) + name.encode() + content.encode()).hexdigest()[:12]
        folder = out.absolute() / "passes" / f"{re.sub(r'[^A-Za-z0-9_-]+', '_', name)[:40]}-{digest}"
        jobs.append(Job(name, source, config, max_range_m, folder))
    return jobs


def _is_path(value: object) -> bool:
    """A shipped model's name may also be that of a folder of photos."""
    if not isinstance(value, str) or not value:
        return False
    is_shipped = value in CROPS or (value.isidentifier() and (SHIPPED / value).is_dir())
    return any(Path(value, file).exists() for file in ((INFO_FILE, SVM_FILE) if is_shipped else ("",)))


def _row_names(sources: list[Path]) -> list[str]:
    """A source's stem, with as much more of its path as tells it from the others."""
    paths = [source.resolve() for source in sources]
    if twice := next((path for path in paths if paths.count(path) > 1), None):
        raise InputError(f"{twice} is named twice; name each source once")
    names = [path.name if path.is_dir() else path.stem for path in paths]
    for parts in range(1, max(len(path.parts) for path in paths) + 1):
        folded = [name.casefold() for name in names]
        names = [
            n if folded.count(n.casefold()) == 1 else "/".join(p.parts[-parts:])
            for n, p in zip(names, paths, strict=True)
        ]
    return [text_name(name) for name in names]


def _digest(path: Path, out: Path, *, read: bool) -> str:
    """Of a file or a folder. A recording is too large to read for this, and is known by its size and date."""
    digest, passes = hashlib.sha256(), (out / "passes").resolve()
    folders = [path, *(child for child in path.iterdir() if child.is_dir())] if path.is_dir() else []
    files = [file for folder in folders if folder.resolve() != passes for file in folder.iterdir()]
    for file in sorted(files) if folders else [path]:
        counts = file == path or file.suffix.lower() in _INPUT_SUFFIXES
        if counts and file.is_file() and file.name[0] != "." and file.name not in _NO_INPUTS:
            stamp = file.read_bytes() if read else f"{file.stat().st_size} {file.stat().st_mtime_ns}".encode()
            digest.update(os.fsencode(file.relative_to(path)) + stamp)
    return digest.hexdigest()


def compute(job: Job, threads: int, version: str = VERSION) -> str | None:
    """Stores the pass, whole or not at all. Returns why it could not, if so."""
    if version != VERSION:
        return f"a worker has fastfruit {VERSION}, not {version}; install the same version everywhere"
    cv2.setNumThreads(1)
    try:
        if job.stored() is None:
            job.folder.parent.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(".partial", ".", job.folder.parent) as scratch:
                (staged := Path(scratch) / "pass").mkdir()
                write_whole(
                    staged / PASS_FILE,
                    msgspec.json.encode(
                        msgspec.structs.replace(_count(job, threads, staged), counted_by=VERSION, row=job.name)
                    ),
                )
                shutil.rmtree(job.folder, ignore_errors=True)
                staged.rename(job.folder)
    except InputError as error:
        return str(error)
    except OSError as error:
        return f"{error.filename or job.folder.parent}: {error.strerror or error}; check the path and the free space"
    except MemoryError:
        return "there is too little memory; close other programs, or use fewer --threads"
    except Exception as error:  # the other rows must still finish
        return repr(error)
    return None


def _count(job: Job, threads: int, folder: Path) -> Pass:
    return count_source(job.source, job.config.replace(threads=threads), job.max_range_m, folder)


def compute_all(jobs: list[Job], cores: int, scheduler: str | None) -> Iterator[tuple[Job, str | None]]:
    """Yields each job as it ends, with its fault."""
    if not jobs:
        return
    workers = min(len(jobs), cores, MOST_WORKERS)
    threads = 1 if scheduler else min(cores // workers, MOST_THREADS)
    if workers == 1 and not scheduler:
        yield from ((job, compute(job, threads)) for job in jobs)
        return
    with _cluster(scheduler) if scheduler else _processes(workers) as executor:
        futures = {executor.submit(compute, job, threads, VERSION): job for job in jobs}
        yield from ((futures[future], future.result()) for future in as_completed(futures) if not _failure(future))
    # One worker that dies breaks a whole pool, so each pass that was left gets a pool of its own.
    for future, job in futures.items():
        if _failure(future):
            if not scheduler:
                with _processes(1) as executor:
                    wait([future := executor.submit(compute, job, threads)])
            yield job, _failure(future) or future.result()


def _failure(future: Future[str | None]) -> str | None:
    """Of the worker itself. Dask cancels every future when it loses its scheduler."""
    if future.cancelled():
        return _NO_SCHEDULER
    return f"its worker failed: {error!r}" if (error := future.exception()) else None


@contextmanager
def _processes(workers: int) -> Iterator[Executor]:
    executor = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _end_with_parent)
    try:
        yield executor
    except BaseException:
        for child in multiprocessing.active_children():
            child.kill()
        raise
    finally:
        executor.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    """A worker whose survey was killed would otherwise wait for work for ever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    distributed = import_extra("distributed", "cluster")
    for logger in ("distributed", "distributed.client"):  # they log tracebacks for what is reported here
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address} ({error}); check the address") from None
    with client:
        yield client.get_executor(pure=False)
