"""Runs cells as IPython would, inside the child."""

import ast
import functools
import linecache
import numbers
import re
import sys
import traceback
from types import CodeType
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.error import UsageError
from IPython.core.interactiveshell import ExecutionResult, InteractiveShell
from traitlets.config import Config

from autograder.notebook.cells import SHOWN_TYPES
from autograder.sandbox import leniency
from autograder.sandbox.authorship import Authorship, GivenNames
from autograder.sandbox.obstacles import Obstacles
from autograder.sandbox.outputs import Exhausted, Outputs
from autograder.sandbox.protocol import (
    LONGEST_ERROR,
    MOST_COMPLAINTS,
    MOST_SKIPPED,
    CellError,
    CellRun,
    Complaint,
    RunCell,
)

# The first two run the rest of a cell in one piece, where no single statement could be skipped.
NEEDLESS_MAGICS = re.compile(
    r"^(%%time|%%capture|%(re)?load_ext +autoreload|%autoreload.*|%pdb.*)[ \t]*$", re.MULTILINE
)
INSTALLERS = ("conda", "mamba", "micromamba", "uv")


class _Publisher(DisplayPublisher):
    def publish(self, data: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        self.shell.outputs.show(data)

    def clear_output(self, wait: bool = False) -> None:
        self.shell.outputs.items.clear()


class _Hook(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: dict[str, Any], md_dict: Any = None) -> None:
        self.shell.outputs.show(format_dict)  # type: ignore[union-attr]

    def finish_displayhook(self) -> None:
        self._is_active = False


class Shell(InteractiveShell):
    outputs = Outputs()
    obstacles = Obstacles(Authorship())
    given_names: GivenNames | None = None
    kernel = None  # pandas takes a shell without one for a terminal.
    lenient = False
    anything_skipped = False
    # Of the cell at hand.
    cell = RunCell("", is_test=False, is_authors=False)
    skipped: list[str]
    complaints: list[Complaint]
    _depth = 0  # A magic may run a cell inside a cell.

    @classmethod
    def create(cls) -> "Shell":
        config = Config({"HistoryManager": {"enabled": False}})
        config.InlineBackend.print_figure_kwargs = {"bbox_inches": "tight", "dpi": 80}
        shell = cls.instance(config=config, display_pub_class=_Publisher, displayhook_class=_Hook)
        shell.display_formatter.active_types = list(SHOWN_TYPES)  # type: ignore[union-attr]
        for name in INSTALLERS:
            shell.register_magic_function(functools.partial(shell._install, name), "line", name)
        return shell

    def enable_gui(self, gui: Any = None) -> None:
        pass

    def enable_matplotlib(self, gui: Any = None) -> Any:
        return "inline", "inline"

    def _install(self, program: str, line: str) -> None:
        self.system(f"{program} {line}")

    def system(self, command: str) -> None:
        self._skip(f"the shell command `{command.removeprefix(sys.executable + ' -m ')[:60]}`")

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> list[str]:
        self.system(cmd)
        self.obstacles.add("forbidden", "run a shell command", not self.cell.is_authors)
        return []

    def ask_exit(self) -> None:
        raise SystemExit

    def hear_stderr(self, text: str) -> None:
        if self.cell.is_test and text.strip() and len(self.complaints) < MOST_COMPLAINTS:
            complaint = self.obstacles.authorship.complaint(text)
            if complaint and complaint not in self.complaints:
                self.complaints.append(complaint)

    def showtraceback(self, exc_tuple: Any = None, *args: Any, **kwargs: Any) -> None:
        """For an error that has been caught, by a test or by a magic such as `%run`."""
        error = (exc_tuple or sys.exc_info())[1]
        if error is not None:
            self.obstacles.note(error)
            text = f"{type(error).__name__}: {error}"
            self.outputs.text("error", text)
            self.hear_stderr(text)

    def showsyntaxerror(self, *args: Any, **kwargs: Any) -> None:
        pass

    def showindentationerror(self) -> None:
        pass

    def _format_exception_for_storage(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return {}  # IPython would spend up to 0.3 s on a coloured traceback for its history.

    def _skip(self, what: str) -> None:
        self.anything_skipped = True
        self.skipped.append(what)

    def _lacks_their_computer(self, error: BaseException) -> bool:
        if isinstance(error, NameError):
            return self.anything_skipped
        return isinstance(error, ImportError | OSError | UsageError)

    def transform_ast(self, node: ast.AST) -> ast.AST:
        node = super().transform_ast(node)
        if isinstance(node, ast.Module):
            node.body = [part for statement in node.body for part in _one_by_one(statement)]
        if self.lenient:
            node = leniency.OlderNumpy().visit(leniency.OlderPandas().visit(node))
            if not self.cell.is_authors:
                node = leniency.PathsBeside().visit(node)
        if self.given_names and self.cell.is_authors:
            node = self.given_names.visit(node)
        return ast.fix_missing_locations(node) if self.lenient or self.given_names else node

    async def run_code(
        self, code_obj: CodeType, result: Any = None, *, async_: bool = False
    ) -> bool:
        """Runs one statement. If it lacks only the student's own computer, the cell goes on."""
        if not self._depth:
            last = max(line or 0 for _, _, line in code_obj.co_lines())
            self.obstacles.line = last + _opening_lines(self.cell.source)
        if self.cell.is_authors:
            self.obstacles.authorship.authors_files.add(code_obj.co_filename)
        self._depth += 1
        try:
            outcome = eval(code_obj, self.user_global_ns, self.user_ns)
            if async_:
                await outcome
        except BaseException as error:
            self.obstacles.note(error)
            sys.last_type, sys.last_value, sys.last_traceback = sys.exc_info()
            if self.cell.is_test or not self._lacks_their_computer(error):
                result.error_in_exec = error
                return True
            self._skip(f"a statement that failed here ({type(error).__name__}: {str(error)[:80]})")
        finally:
            self._depth -= 1
        return False

    def run(self, cell: RunCell) -> CellRun:
        source = NEEDLESS_MAGICS.sub("", cell.source)
        self.cell = RunCell(source, cell.is_test, cell.is_authors)
        self.skipped, self.complaints, self.obstacles.line = [], [], 0
        before = dict(self.user_ns)
        result: ExecutionResult = self.run_cell(source, store_history=True)
        if self.given_names:
            self.given_names.note_changes(before, cell.is_authors)
        if result.error_before_exec:
            self.obstacles.note(result.error_before_exec, not cell.is_authors)

        error = result.error_before_exec or result.error_in_exec
        if isinstance(error, Exhausted):
            raise error
        if isinstance(error, MemoryError):
            raise Exhausted("memory")
        value: Any = result.result
        if type(value).__name__ == "ndarray" and not value.ndim:
            value = value[()]
        flags = value if type(value) in (list, tuple) else [value]
        is_flag = all(type(item).__name__ in ("bool", "bool_") for item in flags)
        is_number = cell.is_test and isinstance(value, numbers.Real) and not is_flag
        return CellRun(
            outputs=self.outputs.items,
            skipped=self.skipped[:MOST_SKIPPED],
            error=None if error is None else _describe(error, source),
            complaints=self.complaints,
            number=_as_float(value) if is_number else None,
            is_numpys=type(value).__module__ == "numpy",
            is_false=is_flag and not all(flags),
        )


# By this name pandas, and many a notebook, tell Jupyter from a terminal.
Shell.__name__ = Shell.__qualname__ = "ZMQInteractiveShell"


def _one_by_one(statement: ast.stmt) -> list[ast.stmt]:
    """Of `import a, b`, one may be there though the other is not."""
    if not isinstance(statement, ast.Import):
        return [statement]
    return [ast.copy_location(ast.Import([name]), statement) for name in statement.names]


def _as_float(number: Any) -> float:
    """An integer may be too large for one."""
    return float(max(min(number, 1e300), -1e300))


def _opening_lines(source: str) -> int:
    """IPython drops the blank lines that open a cell, and counts from there."""
    return source[: len(source) - len(source.lstrip())].count("\n")


def _describe(error: BaseException, source: str) -> CellError:
    line_numbers, lines = [], []
    for frame, number in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename.startswith("<ipython-input"):
            line_numbers.append(number)
            lines.append(linecache.getline(frame.f_code.co_filename, number or 0))
    text = str(error)
    if isinstance(error, SyntaxError):
        text = str(error.msg)
        if not lines:
            line_numbers, lines = [error.lineno or 0], [error.text or ""]

    line = 0
    if line_numbers and line_numbers[0]:
        line = line_numbers[0] + _opening_lines(source)
    code = [quoted.strip()[:200] for quoted in lines[-4:]]
    return CellError(type(error).__name__, text[:LONGEST_ERROR], line, code)
