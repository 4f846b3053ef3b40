"""Keeps track of what went wrong in a run, and finds what of it a lost mark may rest on."""

from dataclasses import dataclass

from autograder.engine.holds import Met
from autograder.notebook.code import imported_modules
from autograder.notebook.provenance import Source
from autograder.notebook.repair import Step
from autograder.sandbox.protocol import CellRun, Obstacle

FOR_LENIENCY = ("version", "missing file", "closed file")
# From one version to the next, these change what code does with no error that says so.
TABLE_LIBRARIES = ("pandas", "statsmodels")
FITTING_LIBRARIES = ("sklearn", "scipy")


@dataclass(frozen=True)
class Causes:
    obstacles: list[Met]
    libraries: set[str]  # on which the answer rests
    may_lack_a_cell: bool  # that was skipped or cut short

    @property
    def may_need_leniency(self) -> bool:
        has_obstacle = any(met.obstacle.kind in FOR_LENIENCY for met in self.obstacles)
        return has_obstacle or not self.libraries.isdisjoint(TABLE_LIBRARIES)

    def changeable_library(self, is_known_slip: bool) -> str | None:
        names = TABLE_LIBRARIES if is_known_slip else TABLE_LIBRARIES + FITTING_LIBRARIES
        return next((name for name in names if name in self.libraries), None)


class Mishaps:
    def __init__(self) -> None:
        self.left_out: set[Step] = set()  # by a shortcut
        self._met: list[tuple[Met, float]] = []  # with the last line that did not run for it

    def note(self, step: Step, ran: CellRun, obstacles: list[Obstacle]) -> None:
        for obstacle in obstacles:
            stops_cell = ran.error and obstacle.line >= ran.error.line
            self._met.append((Met(obstacle, step), float("inf") if stops_cell else obstacle.line))

    def causes(self, sources: list[Source], answers: list[Step], in_test: list[Met]) -> Causes:
        found = [met for met, last in self._met if _bears_on(met, last, sources, answers)] + in_test
        # A cell that was left out may have written it.
        lacks_a_file = any(met.obstacle.kind in ("library", "missing file") for met in found)
        suspects = self.left_out if lacks_a_file else self.left_out & {step for step, _ in sources}
        libraries = set()
        for _, statement in sources:
            if "import" in statement.text:
                libraries |= {name.partition(".")[0] for name in imported_modules(statement.text)}
        return Causes(found, libraries, bool(suspects))


def _bears_on(met: Met, last_line: float, sources: list[Source], answers: list[Step]) -> bool:
    if not met.step.code.statements:  # This Python cannot read the cell.
        return met.step in answers
    for step, statement in sources:
        first, last = statement.node.lineno, statement.node.end_lineno or 0
        if step is met.step and first <= last_line and met.obstacle.line <= last:
            return True
    return False
