"""Loads an assignment's checks.py, and works out what the reference and each mistake give on drawn inputs."""

import functools
import sys
import traceback
import types
import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from autograder import selfcheck
from autograder.authoring import Case, Exercise, Variant
from autograder.errors import Refusal
from autograder.notebooks import reference
from autograder.notebooks.lesson import Assignment, Part, Role
from autograder.selfcheck import Fault, Known, Named, Trial


@dataclass(frozen=True)
class Draw:
    """An exercise's cases for one seed. A mistake's outcome is worked out when it is first asked for."""

    exercise: Exercise
    trials: list[Trial]
    mistakes: list[Known]


class Checks:
    def __init__(self, assignment: Assignment) -> None:
        (self.lesson,) = assignment.lessons
        self.where = f"{assignment.folder.parent.name}/{assignment.name}/checks.py"
        self.reference_source = reference.export(self.lesson)
        self._visible: dict[str, Draw] = {}
        self._programs: dict[int, types.CodeType] = {}
        self.reference = types.ModuleType("reference")
        path = str(assignment.folder / "checks.py")
        found: dict[str, Any] = {"__file__": path, "__name__": "checks"}
        sys.modules["reference"] = self.reference
        try:
            with selfcheck.quiet():
                exec(compile(self.reference_source, "reference.py", "exec"), vars(self.reference))
                exec(compile(assignment.checks or "", path, "exec"), found)
        except Exception as error:
            raise self._slip(error) from error
        finally:
            del sys.modules["reference"]
        threadpool_limits(1)  # Each core has a worker of its own.
        declared = {item.name: item for item in found.values() if isinstance(item, Exercise)}
        tests = {part.grade_id: part for part in self.lesson.parts if part.role is Role.TEST}
        self._cross_check(declared, tests)
        self.exercises = {name: declared[name] for name in tests}

    def _slip(self, error: Exception) -> Refusal:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [
            frame.lineno for frame in frames if frame.filename.endswith("checks.py") and frame.filename != __file__
        ]
        lines += [error.lineno] if isinstance(error, SyntaxError) else []
        place = f"{self.where}, line {lines[-1]}" if lines else f"The reference exported from {self.lesson.name}.ipynb"
        return Refusal(f"{place}: {type(error).__name__}: {error}")

    def _cross_check(self, declared: dict[str, Exercise], tests: dict[str, Part]) -> None:
        notebook = f"{self.lesson.name}.ipynb"
        for name in sorted(tests.keys() - declared.keys()):
            raise Refusal(f"{self.where} has no exercise for the test cell `{name}` of {notebook}.")
        for name, exercise in declared.items():
            if name not in tests:
                raise Refusal(f"{self.where}: the exercise `{name}` has no test cell with that id in {notebook}.")
            if exercise.points != tests[name].points:
                raise Refusal(
                    f"{self.where} gives `{name}` {exercise.points:g} points, "
                    f"but the cell `{name}` of {notebook} gives it {tests[name].points:g}."
                )
            if tests[name].source.replace("'", '"').count(f'check("{name}")') != 1:
                raise Refusal(f'{notebook}, cell `{name}`: a self-check cell must hold check("{name}").')
            if not any(name in part.names for part in self.lesson.parts):
                raise Refusal(f"{self.where}: no answer cell above the cell `{name}` of {notebook} defines `{name}`.")
            for variant in exercise.variants:
                self.source(exercise, variant)

    def answer_cell(self, exercise: Exercise) -> Part:
        return next(part for part in self.lesson.parts if exercise.name in part.names)

    def source(self, exercise: Exercise, variant: Variant) -> str:
        """The answer cell, as a student who wrote this variant would have it."""
        try:
            source = reference.edited(self.answer_cell(exercise).solution, exercise.name, variant.edit)
            _compiled(source)
        except (ValueError, SyntaxError) as error:
            raise Refusal(f"{self.where}: `{exercise.name}`, {variant.name!r}: {error}") from None
        return source

    def draw(self, exercise: Exercise, seed: int, hidden: bool = True) -> Draw:
        rng = np.random.default_rng([seed, zlib.crc32(exercise.name.encode())])
        try:
            with selfcheck.quiet():
                cases = [case if isinstance(case, Case) else Case(case) for case in exercise.draw(rng)]
                trials = [self._trial(exercise, case) for case in cases if hidden or not case.hidden]
        except Exception as error:
            raise self._slip(error) from error
        if not trials:
            raise Refusal(f"{self.where}: `{exercise.name}` yields no case, so nothing would be checked.")
        for trial in trials:
            if problem := selfcheck.difference(trial.expected, trial, exercise.rules):
                raise Refusal(f"{self.where}: the reference fails on a case of `{exercise.name}`. {problem}")
        mistakes = [
            Known(item.name, item.hint, functools.cache(functools.partial(self._outcome, exercise, item, trials)))
            for item in exercise.variants
            if item.hint is not None and item.name != selfcheck.NOTEBOOK_VARIABLE  # That one is not known by results.
        ]
        return Draw(exercise, trials, mistakes)

    def visible(self, exercise: Exercise) -> Draw:
        """The self-check's cases."""
        if exercise.name not in self._visible:
            self._visible[exercise.name] = self.draw(exercise, 0, hidden=False)
        return self._visible[exercise.name]

    def _trial(self, exercise: Exercise, case: Case) -> Trial:
        given = vars(self.reference)
        inputs = {key: Named(item.__name__) if callable(item) else item for key, item in case.inputs.items()}
        tolerance = exercise.tolerance if case.tolerance is None else case.tolerance
        trial = Trial(inputs, None, tolerance)
        call = selfcheck.caller(given, exercise.rules)
        measure = case.measure
        if measure is None:
            return replace(trial, expected=selfcheck.attempt(call, trial, exercise.rules, given))
        if given.get(measure.__name__, "") is not measure:
            raise TypeError(f"the measure of `{exercise.name}` must be a function from a given cell")
        results: list[Any] = []

        def recorded(*arguments: Any) -> Any:
            result = call(*arguments)
            results[:] = results or [result]
            return selfcheck.conform(result, results[0], exercise.rules)

        expected = measure(recorded, *selfcheck.copied(inputs.values()))
        return replace(trial, expected=selfcheck.copied([expected])[0], measure=measure.__name__, like=results[0])

    def _program(self, exercise: Exercise, variant: Variant) -> types.CodeType:
        if id(variant) not in self._programs:
            source = self.source(exercise, variant)
            self._programs[id(variant)] = _compiled(f"{reference.imports_for(self.lesson, source)}\n{source}")
        return self._programs[id(variant)]

    def _outcome(self, exercise: Exercise, variant: Variant, trials: list[Trial], index: int) -> Any:
        namespace = dict(vars(self.reference))
        try:
            exec(self._program(exercise, variant), namespace)
        except Exception as error:
            return Fault(type(error).__name__, str(error))
        call = selfcheck.caller(namespace, exercise.rules)
        return selfcheck.attempt(call, trials[index], exercise.rules, vars(self.reference))


def _compiled(source: str) -> types.CodeType:
    return compile(source, "the edited answer", "exec")


_loaded: dict[str, Checks] = {}


def load(assignment: Assignment) -> Checks:
    """An assignment's checks, loaded once in each process."""
    if assignment.fingerprint not in _loaded:
        _loaded[assignment.fingerprint] = Checks(assignment)
    return _loaded[assignment.fingerprint]
