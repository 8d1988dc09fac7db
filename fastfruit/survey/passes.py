"""Computes each pass once, on this machine's cores or on a Dask cluster."""

import hashlib
import multiprocessing
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata, resources
from pathlib import Path

import cv2
import msgspec

from fastfruit.config import Config
from fastfruit.documents import read_document, write_whole
from fastfruit.errors import InputError, import_extra
from fastfruit.pipeline import Pipeline
from fastfruit.robot import stages_for
from fastfruit.runtime import Runtime
from fastfruit.sources import open_source, sets
from fastfruit.sources.pictures import PictureSource
from fastfruit.sources.source import text_name
from fastfruit.survey.census import Census
from fastfruit.survey.records import PASS_FILE, Pass
from fastfruit.tracking.tracker import Tracker

VERSION = metadata.version("fastfruit")
_FILE_SETTINGS = ("model", "camera", "trajectory", "hue")
_CALIBRATION_PARTS = ("calib_color.yaml", "color_camera.yaml")  # these are read with the files beside them


@dataclass(frozen=True)
class Job:
    """All paths are absolute, so that a worker elsewhere finds them on a shared disk."""

    name: str
    source: Path
    config: Config
    max_range_m: float
    folder: Path  # its name holds a digest of all that the pass depends on

    def stored(self) -> Pass | None:
        with suppress(InputError):
            return read_document(self.folder / PASS_FILE, Pass, "stored pass")
        return None


def plan(sources: list[Path], config: Config, max_range_m: float, out: Path) -> list[Job]:
    named = {key: Path(value).absolute() for key in _FILE_SETTINGS if _is_path(value := getattr(config, key))}
    config, jobs = config.replace(**named), []
    shipped = Path(str(resources.files("fastfruit.models")))
    inputs = [
        _digest(path.parent if path.name in _CALIBRATION_PARTS else path, out, read=True)
        for path in (shipped, *named.values())
    ]
    settings = msgspec.json.encode([VERSION, config.replace(threads=1), max_range_m, inputs])
    for name, source in zip(_row_names(sources), sources, strict=True):
        source = source.absolute()
        around = (parent for parent in (source, source.parent) if parent.name.lower() in sets.COLOR_FOLDERS)
        content = _digest(next((parent.parent for parent in around), source), out, read=False)
        digest = hashlib.sha256(settings + os.fsencode(source.name) + name.encode() + content.encode()).hexdigest()[:12]
        folder = out.absolute() / "passes" / f"{re.sub(r'[^A-Za-z0-9_-]+', '_', name)[:40]}-{digest}"
        jobs.append(Job(name, source, config, max_range_m, folder))
    return jobs


def _is_path(value: object) -> bool:
    return isinstance(value, str) and value not in ("", "apple", "vegetables", "thermal") and Path(value).exists()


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
    digest, out = hashlib.sha256(), out.resolve()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        own = file.relative_to(path).parts
        if (
            file.is_file()
            and not any(part[0] == "." or part == "__pycache__" for part in own)
            and out not in file.resolve().parents
        ):
            stamp = file.read_bytes() if read else f"{file.stat().st_size} {file.stat().st_mtime_ns}".encode()
            digest.update(os.fsencode("/".join(own)) + stamp)
    return digest.hexdigest()


def compute(job: Job, threads: int, version: str = VERSION) -> str | None:
    """Stores the pass, whole or not at all. Returns why it could not, if so."""
    if version != VERSION:
        return f"a worker has fastfruit {VERSION}, not {version}; install the same version everywhere"
    cv2.setNumThreads(threads)
    try:
        if job.stored() is None:
            job.folder.parent.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(".partial", ".", job.folder.parent) as scratch:
                (staged := Path(scratch) / "pass").mkdir()
                write_whole(staged / PASS_FILE, msgspec.json.encode(_count(job, threads, staged)))
                shutil.rmtree(job.folder, ignore_errors=True)
                staged.rename(job.folder)
    except (InputError, OSError) as error:
        return str(error)
    return None


def _count(job: Job, threads: int, folder: Path) -> Pass:
    config = job.config.replace(threads=threads, realtime=False, gripper_radius_mm=0, workspace_m=())
    with open_source(job.source, config) as source:
        stages = stages_for(config, sequence=source.is_set if isinstance(source, PictureSource) else True)
        tracker = next((stage for stage in stages if isinstance(stage, Tracker)), None)
        census, runtime = Census(tracker, folder, job.max_range_m, config.min_score), Runtime(threads)
        runtime.add(source, Pipeline(config), *stages, census)
        runtime.run([])
        return census.finish(source.skipped)


def compute_all(jobs: list[Job], cores: int, scheduler: str | None) -> Iterator[tuple[Job, str | None]]:
    """Yields each job as it ends, with its fault. Decoding has a thread of its own, beside the pipeline's."""
    for leftover in jobs[0].folder.parent.glob(".*.partial") if jobs else ():
        shutil.rmtree(leftover, ignore_errors=True)
    workers = min(len(jobs), cores)
    if workers <= 1 and not (scheduler and jobs):
        yield from ((job, compute(job, max(1, cores - 1))) for job in jobs)
        return
    threads = 1 if scheduler else max(1, cores // workers - 1)
    with _cluster(scheduler) if scheduler else _processes(workers) as executor:
        futures = {executor.submit(compute, job, threads, VERSION): job for job in jobs}
        for future in as_completed(futures):
            error = future.exception()
            yield futures[future], f"its worker failed: {error!r}" if error else future.result()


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

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address} ({error}); check the address") from None
    with client:
        yield client.get_executor(pure=False)
