"""Finds, without running anything, the statements on which a test's outcome may rest."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Sequence

from autograder.notebook.code import ANY_NAME, Statement
from autograder.notebook.repair import Step

Source = tuple[Step, Statement]


def sources_of(names: Iterable[str], steps: Sequence[Step]) -> list[Source]:
    """Each statement that may have set or changed these names, or what they were made from."""
    everything = [(step, statement) for step in steps for statement in step.code.statements]
    modules: set[str] = set()
    for _, statement in everything:
        if statement.is_import:
            modules |= statement.binds
    by_name = defaultdict(list)
    for index, (_, statement) in enumerate(everything):
        for name in statement.binds | (statement.alters - modules):
            by_name[name].append(index)

    found: set[int] = set()
    pending = [ANY_NAME, *names]
    while pending:
        for index in by_name.pop(pending.pop(), ()):
            found.add(index)
            pending += everything[index][1].uses
    return [everything[index] for index in sorted(found)]


def own_functions(sources: Iterable[Source]) -> set[str]:
    """The names of those that the student wrote or imported."""
    names: set[str] = set()
    for step, statement in sources:
        node = statement.node
        is_lambda = isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda)
        if step.is_students and (is_lambda or isinstance(node, ast.FunctionDef | ast.ImportFrom)):
            names |= statement.binds
    return names
