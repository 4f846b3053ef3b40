"""Finds the line of a wrong answer to look at. It names one only on evidence."""

from __future__ import annotations

import ast
import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from autograder.compare.comparing import Rules, Trial, distance, wrong_parts
from autograder.compare.edits import (
    MISSING,
    NUMBER,
    PLACE,
    RESULT,
    SURPLUS,
    UNWANTED,
    VARIABLE,
    Edit,
    is_remark,
)
from autograder.compare.values import Failure, decode
from autograder.compare.workbench import ENDLESS, Function, Workbench, own_code

SECONDS = 0.6  # for the search; a slow exercise gets up to four times as much
SLOW_CALL = 0.002  # seconds
WHOLE = ""  # in the place of a part's name
NOT_ALONE = "has a slip, and is not the only place"
Spot = tuple[Function, int, str]  # a line, and the end of a sentence about it
Faults = set[tuple[int, str]]  # the index of a trial, and a part of its result that is wrong


@dataclass(frozen=True)
class Finding:
    number: int  # of the line, in its cell or file
    line: str
    text: str  # what is known of it


@dataclass(frozen=True)
class Listed:
    """What the author's list of mistakes tells of an answer."""

    is_named: bool = False  # Its hint says much already, so only likely edits are tried.
    outcomes: Sequence[Sequence[Any]] = ()  # of each mistake, on the first so many trials

    @classmethod
    def of(cls, is_named: bool, stored: Sequence[Sequence[Any]]) -> Listed:
        """From the self-check's mistakes."""
        return cls(is_named, [] if is_named else [decode(item[2]) for item in stored])


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _words([*value, *value.values()])
    elif isinstance(value, (list, tuple)):
        for item in value[:20]:
            yield from _words(item)


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _names_in(node: ast.AST, context: type) -> set[str]:
    names = (inner for inner in ast.walk(node) if isinstance(inner, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, context)}


def _lines_behind(result: ast.expr, body: list[ast.stmt]) -> set[int]:
    needed = _names_in(result, ast.Load)
    lines = set() if isinstance(result, ast.Name) else {result.lineno}
    for statement in reversed(body):
        # Any but a plain assignment may change whatever it mentions.
        is_plain = isinstance(statement, ast.Assign) and not any(
            isinstance(node, ast.Subscript) for node in ast.walk(statement.targets[0])
        )
        if needed & _names_in(statement, ast.Store if is_plain else ast.expr_context):
            lines.update(range(statement.lineno, (statement.end_lineno or 0) + 1))
            needed |= _names_in(statement, ast.Load)
    return lines


class _Search:
    def __init__(self, bench: Workbench, trials: Sequence[Trial], listed: Listed) -> None:
        self.bench, self.listed = bench, listed
        self._places = {id(trial): index for index, trial in enumerate(trials)}
        self._misses: list[tuple[Function, Edit, Any]] = []  # with the outcome on the first trial
        self.trials = [trial for trial in trials if not trial.measure]
        self.faults: Faults = set()
        self.parts: list[str] = []
        self._patience, self._most_steps = 1.0, 100_000.0  # for one call
        self._observe()
        if not self.faults:  # Metrics are slow, so they count only where nothing else fails.
            self.trials = list(trials)
            self._observe()

    def _observe(self) -> None:
        """Runs the answer as it is. The quickest failure becomes the `first` trial of each edit."""
        runs, costs, most_steps = [], {}, 0
        self.suspects: set[tuple[str, int]] = set()
        for index in range(len(self.trials)):
            began = time.perf_counter()
            outcome = self.bench.outcome(self.trials[index], 1.0, 30_000 + 20 * most_steps)
            costs[index] = time.perf_counter() - began
            parts = wrong_parts(outcome, self.trials[index], self.bench.rules)
            self.parts = self.parts if WHOLE in parts else list(parts)
            if wrong := {(index, part) for part, is_wrong in parts.items() if is_wrong}:
                self.faults |= wrong
                self.suspects |= self.bench.visited.keys()
                runs.append((self.bench.steps, index, outcome, self.bench.visited))
            if getattr(outcome, "kind", "") == ENDLESS:
                costs[index] = 0
                break
            most_steps = max(most_steps, self.bench.steps)
        if runs:
            _, self.first, self.outcome, self.visited = min(runs, key=lambda run: run[:2])
            has_stopped_early = isinstance(self.outcome, Failure)
            self._patience = 0.05 + 0.2 * has_stopped_early * bool(self.trials[self.first].measure)
            self._patience += 4 * max(costs.values())
            self._most_steps = 3000 + 5 * most_steps

    def _faults_on(self, index: int) -> Faults:
        self._last = self.bench.outcome(self.trials[index], self._patience, self._most_steps)
        parts = wrong_parts(self._last, self.trials[index], self.bench.rules)
        if parts.get(WHOLE) and self.parts:
            parts = dict.fromkeys(self.parts, True)
        return {(index, part) for part, is_wrong in parts.items() if is_wrong}

    def _spread(self, faults: Faults) -> Faults:
        """A result that is wrong as a whole is wrong in each part."""
        whole = {(index, name) for index, part in faults if part == WHOLE for name in self.parts}
        return whole | {fault for fault in faults if fault[1] != WHOLE or not self.parts}

    def _candidates(self) -> list[tuple[Function, Edit]]:
        words = list(_words([[trial.inputs, trial.expected] for trial in self.trials]))
        words = [word for word in words if word not in self.trials[0].inputs]
        raised = getattr(self.outcome, "number", 0)
        likely = set().union(*self._lines_behind_wrong_parts().values())

        def rank(candidate: tuple[Function, Edit]) -> tuple[float, int]:
            function, edit = candidate
            has_run = (function.name, edit.line) in self.suspects
            is_cleared = bool(likely) and function.name == self.bench.rules.name
            is_cleared &= edit.line not in likely
            is_too_late = 0 < raised < edit.line and len(self.bench.functions) == 1
            doubts = (not has_run) + 2 * is_cleared + is_too_late
            place = -edit.line if edit.advice == MISSING else edit.line  # It is missed at the end.
            return edit.cost + 1.5 * doubts - 0.7 * (edit.line == raised), place

        edits = self.bench.edits(words)
        return sorted(
            (item for item in edits if item[1].cost <= 3 or not self.listed.is_named), key=rank
        )

    def mend(
        self, faults: Faults, first: int, until: float
    ) -> tuple[Function, Edit, Faults] | None:
        """The likeliest edit that leaves no fault, or else the one that leaves the fewest."""
        best, on_first = None, {fault for fault in faults if fault[0] == first}
        for function, edit in self._candidates():
            if time.perf_counter() > (until if best else self._deadline):
                break
            with self.bench.edited(function, edit) as is_valid:
                if not is_valid:
                    continue
                left = self._faults_on(first)
                if faults is self._all_faults and not isinstance(self._last, Failure):
                    self._misses.append((function, edit, self._last))
                if not left < on_first:
                    continue
                for index in range(len(self.trials)):
                    if index != first and left < faults:
                        left |= self._faults_on(index)
            if left < faults and (best is None or len(left) < len(best[2])):
                best = function, edit, left
            if not left:
                break
        return best

    def by_editing(self, seconds: float) -> Spot | None:
        began = time.perf_counter()
        self._faults_on(self.first)  # The first call may have paid for imports.
        seconds = seconds * min(max(1, (time.perf_counter() - began) / SLOW_CALL), 4)
        self._deadline = began + seconds
        faults = self._all_faults = self._spread(self.faults)
        best = self.mend(faults, self.first, began + 0.7 * seconds)
        if best is None:
            return None
        function, edit, left = best
        if not left:
            return function, edit.line, f"is where {self._subject()} wrong: {edit.advice}."
        if self.listed.is_named or self.outcome is None:  # Either says more than half a mend.
            return None
        with self.bench.edited(function, edit):
            second = self.mend(left, min(left)[0], self._deadline)
        # Another number may make up for a slip elsewhere, and so proves little by itself.
        is_telling = edit.cost <= 3 and edit.advice != NUMBER
        cured = {part for _, part in faults} - {part for _, part in left}
        if (cured and is_telling) or (second and not second[2]):
            return function, edit.line, f"{NOT_ALONE}: {edit.advice}."
        failing, still = ({index for index, _ in found} for found in (faults, left))
        if is_telling and len(failing - still) >= max(3, 2 * len(still)):
            return function, edit.line, f"is behind most of the failures: {edit.advice}."
        return None

    def _is_like(self, outcome: Any, trial: Trial, mistake: Sequence[Any]) -> bool:
        theirs = mistake[self._places[id(trial)]]
        return distance(outcome, theirs, trial, self.bench.rules, both_sides=True) <= 1

    def by_what_is_left(self, seconds: float) -> Spot | None:
        """An edit that leaves just a listed mistake. One that drops code may only hide a slip."""
        first, until = self.trials[self.first], time.perf_counter() + seconds
        mistakes = [item for item in self.listed.outcomes if len(item) > self._places[id(first)]]
        for function, edit, outcome in self._misses if not first.measure else ():
            drops_code = edit.advice in (SURPLUS, UNWANTED, PLACE, RESULT, VARIABLE)
            if time.perf_counter() > until or (drops_code and edit.cost > 0.5):
                continue
            for mistake in (item for item in mistakes if self._is_like(outcome, first, item)):
                trials = [item for item in self.trials if self._places[id(item)] < len(mistake)]
                with self.bench.edited(function, edit):
                    outcomes = (self.bench.outcome(trial, self._patience) for trial in trials)
                    if all(map(self._is_like, outcomes, trials, itertools.repeat(mistake))):
                        return function, edit.line, f"{NOT_ALONE}: {edit.advice}."
        return None

    def _wrong_parts(self) -> list[str]:
        wrong = {part for _, part in self._spread(self.faults)}
        return [part for part in self.parts if part in wrong]

    def _subject(self) -> str:
        wrong = self._wrong_parts()
        return f"{wrong[0]} goes" if len(wrong) == 1 < len(self.parts) else "it goes"

    def what_is_right(self) -> str:
        right = [part for part in self.parts if part not in self._wrong_parts()]
        return f"{_listed(right)} {'is' if len(right) == 1 else 'are'} right. " if right else ""

    def by_running(self) -> Spot | None:
        """Where the answer stopped, if that was not with a result."""
        if not self.visited:
            return None
        (name, last), _ = max(self.visited.items(), key=lambda item: item[1])
        by_name = {function.name: function for function in self.bench.functions}
        function, kind = by_name[name], getattr(self.outcome, "kind", "")
        if kind == ENDLESS:
            loops = [node for node in ast.walk(function.tree) if isinstance(node, ast.While)]
            around = [
                node.lineno for node in loops if node.lineno <= last <= (node.end_lineno or 0)
            ]
            return (
                (function, around[0], "starts a loop that does not end, or runs very long.")
                if around
                else None
            )
        if number := getattr(self.outcome, "number", 0):
            return by_name.get(self.outcome.place, function), number, "raises the error."
        if self.outcome is None and self.trials[self.first].expected is not None:
            answer = self.bench.functions[0]
            own = {line: step for (key, line), step in self.visited.items() if key == answer.name}
            # A `with` is visited again on the way out.
            last = max(own, key=lambda line: own[line] * ("with " not in answer.lines[line - 1]))
            if answer.lines[last - 1].strip().startswith("return"):
                return answer, last, "returns None on this example."
            return answer, last, "is the last to run on this example, and no `return` follows."
        return None

    def _lines_behind_wrong_parts(self) -> dict[str, set[int]]:
        """For each, the answer's lines on which it rests, and no right part does."""
        tree = self.bench.functions[0].tree
        if sum(isinstance(node, ast.Return) for node in ast.walk(tree)) != 1:
            return {}
        *body, last = tree.body
        value = getattr(last, "value", None)
        results = dict(zip(self.parts, getattr(value, "elts", ()), strict=False))
        if isinstance(value, ast.Dict):
            results = {
                ast.unparse(key): item
                for key, item in zip(value.keys, value.values, strict=True)
                if key
            }
        if not results or results.keys() != set(self.parts):
            return {}
        behind, wrong = (
            {part: _lines_behind(item, body) for part, item in results.items()},
            self._wrong_parts(),
        )
        cleared = set().union(*(lines for part, lines in behind.items() if part not in wrong))
        return {part: behind[part] - cleared for part in wrong} if len(wrong) < len(behind) else {}

    def by_elimination(self) -> Spot | None:
        answer, *helpers = self.bench.functions
        body = [statement for statement in answer.tree.body if not is_remark(statement)]
        if helpers:
            return None
        if len(body) == 1 and body[0].lineno == body[0].end_lineno:
            return answer, body[0].lineno, "is its only line."
        for part, lines in self._lines_behind_wrong_parts().items():
            if len(lines) == 1:
                return answer, min(lines), f"is where {part} goes wrong."
        return None


def locate(
    namespace: Mapping[str, Any],
    rules: Rules,
    trials: Sequence[Trial],
    given: Mapping[str, str],
    listed: Listed,
    seconds: float,
) -> Finding | None:
    functions = own_code(rules.name, namespace, given) if rules.name in namespace else []
    if not functions or rules.is_short_answer:
        return None
    home = namespace[rules.name].__globals__  # perhaps a file beside the notebook
    search = _Search(Workbench(functions, {**namespace, **home}, rules), trials, listed)
    if not search.faults:
        return None
    found = search.by_editing(seconds) if search.bench.is_harmless else None
    found = found or search.by_what_is_left(seconds / 4)
    found = found or search.by_running() or search.by_elimination()
    if found is None:
        return None
    function, line, text = found
    number = function.first_line + line - 1
    where = (
        f"Line {number}" if function is functions[0] else f"Line {number}, in `{function.name}`,"
    )
    return Finding(
        number, function.lines[line - 1].strip(), f"{search.what_is_right()}{where} {text}"
    )
