"""Runs pools of processes on threads, since a child can start no process and share no memory."""

import concurrent.futures
import multiprocessing.context
import multiprocessing.pool
import os
import threading
from typing import Any

MOST_WORKERS = 4


class _Executor(concurrent.futures.ThreadPoolExecutor):
    def __init__(
        self,
        max_workers: int | None = None,
        mp_context: Any = None,
        initializer: Any = None,
        initargs: tuple[Any, ...] = (),
        *,
        max_tasks_per_child: int | None = None,
    ) -> None:
        super().__init__(_workers(max_workers), initializer=initializer, initargs=initargs)


def _workers(wanted: int | None) -> int:
    return min(wanted or os.cpu_count() or 1, MOST_WORKERS)


def _pool(
    processes: int | None = None,
    initializer: Any = None,
    initargs: tuple[Any, ...] = (),
    maxtasksperchild: int | None = None,
) -> multiprocessing.pool.ThreadPool:
    return multiprocessing.pool.ThreadPool(_workers(processes), initializer, initargs)


def stand_in_for_processes() -> None:
    stand_ins: dict[str, Any] = {"Pool": _pool, "Lock": threading.Lock, "RLock": threading.RLock}
    stand_ins |= {"Event": threading.Event, "Semaphore": threading.Semaphore}
    for name, stand_in in stand_ins.items():
        setattr(multiprocessing.context.BaseContext, name, staticmethod(stand_in))
        setattr(multiprocessing, name, stand_in)
    vars(concurrent.futures).update(ProcessPoolExecutor=_Executor)
