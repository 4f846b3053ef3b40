"""Keeps a notebook's state alive. When a cell kills the child, a new child replays the notebook without it."""

from collections.abc import Callable
from typing import TypeVar

from autograder.errors import Ungradable
from autograder.sandbox.session import Crashed, Died, OutOfTime, Ran, Session, Setup

T = TypeVar("T")


class Run:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.timed_out = False
        self._session: Session | None = None
        self._history: list[tuple[str, bool]] = []
        self._used = 0.0

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *error: object) -> None:
        self._drop()

    def cell(self, source: str, seconds: float, test: bool = False) -> Ran:
        """Runs a cell. If that raises Died, the notebook is as it was before."""
        ran = self.within(seconds, lambda session: session.run(source, test))
        self._history.append((source, test))
        return ran

    def within(self, seconds: float, action: Callable[[Session], T], retry: bool = True) -> T:
        """Does something with the child, in so many seconds."""
        session = self._alive()
        session.allow(seconds)
        try:
            return action(session)
        except Died as death:
            self._drop()
            self.timed_out |= isinstance(death, OutOfTime)
            # The system may have killed the child for reasons of its own, so a crash counts only if it repeats.
            if retry and isinstance(death, Crashed):
                return self.within(seconds, action, retry=False)
            raise

    def _drop(self) -> None:
        if self._session:
            self._used += self._session.used
            self._session.close()
            self._session = None

    def _alive(self) -> Session:
        limits = self.setup.limits
        while True:
            if self._used + (self._session.used if self._session else 0) > limits.notebook_seconds:
                raise Ungradable(f"The notebook ran for more than {limits.notebook_seconds:g} seconds in all.")
            if self._session:
                return self._session
            self._session = session = Session(self.setup)
            for index, (source, test) in enumerate(self._history):
                session.allow(limits.cell_seconds)
                try:
                    session.run(source, test)
                except Died:
                    del self._history[index]
                    self._drop()
                    break
