"""Work on several threads, with its results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def in_order(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[Future[R]]:
    """Unlike `Executor.map`, it runs only a little ahead of its reader, and goes on after an item that fails."""
    with ThreadPoolExecutor(threads, "fastfruit-pool") as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= threads + (threads > 1):
                yield pending.popleft()
        yield from pending
