"""Maps a function over items on this machine's cores, holding only a few items in memory at a time."""

import concurrent.futures as futures
import itertools
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from autograder.errors import Refusal
from autograder.sandbox import launch

T = TypeVar("T")
Key = TypeVar("Key")
_function: Callable[[Any], Any]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=launch.exit_with_parent, daemon=True).start()


def _work(item: Any) -> Any:
    return _function(item)


def windowed(
    submit: Callable[[Any], Any], wait: Callable[..., Any], items: Iterable[tuple[Key, Any]], width: int
) -> Iterator[tuple[Key, Any]]:
    """Finished futures with their keys, with at most `width` under way."""
    remaining = iter(items)
    running: dict[Any, Key] = {}
    while True:
        running |= {submit(item): key for key, item in itertools.islice(remaining, width - len(running))}
        if not running:
            return
        for future in wait(list(running), return_when="FIRST_COMPLETED").done:
            yield running.pop(future), future


def map_locally(function: Callable[[Any], T], items: Iterable[tuple[Key, Any]], jobs: int) -> Iterator[tuple[Key, T]]:
    """Results as they finish. Forked workers share what this process has loaded, and its fork server."""
    if jobs <= 1:
        yield from ((key, function(item)) for key, item in items)
        return
    context = multiprocessing.get_context("fork" if launch.CAN_FORK else "spawn")
    pool = futures.ProcessPoolExecutor(jobs, context, _start_worker, (function,))
    others = set(multiprocessing.active_children())
    try:
        for key, future in windowed(lambda item: pool.submit(_work, item), futures.wait, items, 3 * jobs):
            yield key, future.result()
    except BaseException as error:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        if isinstance(error, futures.BrokenExecutor):
            raise Refusal("A worker was killed, perhaps for lack of memory. Run again, with fewer --jobs.") from None
        raise
    finally:
        pool.shutdown(cancel_futures=True)
