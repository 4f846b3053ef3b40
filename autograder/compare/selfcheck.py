"""The self-check in the notebook: `check("name")` tries an answer on stored examples."""

from __future__ import annotations

import inspect
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autograder.compare.calling import attempt, caller, names_read, quiet, variables_read
from autograder.compare.comparing import Rules, Trial
from autograder.compare.diagnosis import Mistake, Verdict, judge
from autograder.compare.status import Status
from autograder.compare.values import decode

EXAMPLES_FILE = "selfcheck.json"


class NotYet(AssertionError):
    """An answer that does not pass its self-check."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]  # IPython shows this in place of the traceback.


def stored_examples() -> dict[str, Any]:
    path = Path(__file__).with_name(EXAMPLES_FILE)
    if not path.exists():
        raise NotYet(
            f"{EXAMPLES_FILE} is missing. "
            "Put all the files of the assignment's folder beside this notebook."
        )
    return json.loads(path.read_text(encoding="utf-8"))


def try_examples(examples: dict[str, Any], namespace: Mapping[str, Any]) -> Verdict:
    """Judges the notebook's answer on the stored examples of one exercise."""
    rules = Rules(**examples["rules"])
    trials = []
    for fields in examples["trials"]:
        trial = Trial(**{key: decode(item) for key, item in fields.items()})
        if trial.measure and trial.measure not in namespace:
            return Verdict(Status.FAILED, f"First run the cell that defines `{trial.measure}`.")
        trials.append(trial)
    mistakes = []
    for name, hint, outcomes in examples["mistakes"]:
        mistakes.append(Mistake(name, hint, decode(outcomes).__getitem__))
    call = caller(namespace, rules)
    with quiet():
        return judge(
            lambda trial: attempt(call, trial, rules, namespace),
            trials,
            rules,
            mistakes,
            lambda: variables_read(namespace, rules.name),
        )


def _names_used(name: str, namespace: Mapping[str, Any]) -> set[str]:
    """The notebook's names that a function reads, itself or through other functions."""
    used, pending = {name}, [name]
    while pending:
        function = namespace.get(pending.pop())
        if inspect.isfunction(function):
            global_names, _ = names_read(function.__code__)
            pending += global_names - used
            used |= global_names
    return used


def check(name: str) -> None:
    """Tries the notebook's answer of this name, and says what is wrong with it, if anything."""
    stored = stored_examples()
    if name not in stored:
        raise NotYet(
            f"This {EXAMPLES_FILE} has no exercise {name!r}. "
            "Is it from another assignment's folder?"
        )
    namespace = inspect.currentframe().f_back.f_globals  # type: ignore[union-attr]
    verdict = try_examples(stored[name], namespace)
    if verdict.status is Status.PASSED:
        print(f"✓ {name} passes its self-check.")
        return

    used = _names_used(name, namespace)
    for earlier, examples in stored.items():
        if earlier == name:
            break
        if earlier in used and try_examples(examples, namespace).status is not Status.PASSED:
            raise NotYet(f"✗ {name} uses `{earlier}`, which is not right yet. Mend that first.")
    if name not in namespace:
        raise NotYet(
            f"✗ {name} is not defined yet. Write your answer in the cell above, and run that cell."
        )
    if verdict.status is Status.NOT_ATTEMPTED:
        raise NotYet(
            f"✗ {name} is not written yet. "
            "Replace the `raise NotImplementedError()` line, and run that cell."
        )
    raise NotYet(f"✗ {name} is not right yet.\n{verdict}")
