"""Runs cells as IPython would, inside the child, and gathers their outputs."""

import base64
import io
import linecache
import numbers
import re
import sys
import traceback
from types import CodeType
from typing import Any, Literal

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.error import UsageError
from IPython.core.interactiveshell import ExecutionResult, InteractiveShell
from traitlets.config import Config

from autograder.notebook.cells import Output
from autograder.sandbox.protocol import (
    LONGEST_ERROR,
    MOST_LIBRARIES,
    MOST_SKIPPED,
    CellError,
    CellRun,
)

KEPT_TEXT = 20_000  # characters of output that are kept from one cell
KEPT_PICTURES = 4_000_000
# The first two run the rest of a cell in one piece, where no single statement could be skipped.
NEEDLESS_MAGICS = re.compile(
    r"^(%%time|%%capture|%(re)?load_ext +autoreload|%autoreload.*|%pdb.*)[ \t]*$", re.MULTILINE
)


class Exhausted(BaseException):
    """A limit was passed, and this child is of no more use."""

    def __init__(self, resource: Literal["memory", "output"]) -> None:
        self.resource = resource


class Outputs:
    """What one cell or call has printed and shown."""

    def __init__(self, limit: float) -> None:
        self.items: list[Output] = []
        self.limit = limit
        self.printed = 0
        self.drawn = 0

    def text(self, kind: Literal["stream", "text"], text: str) -> None:
        room = KEPT_TEXT - self.printed
        self.printed += len(text)
        if self.printed > self.limit:
            raise Exhausted("output")
        if room <= 0:
            return
        if len(text) >= room:
            text = text[:room] + "\n[the rest is not shown]\n"
        if kind == "stream" and self.items and self.items[-1].kind == "stream":
            text = self.items.pop().data + text
        self.items.append(Output(kind, text))

    def show(self, data: dict[str, Any]) -> None:
        if picture := data.get("image/png"):
            self.drawn += len(picture)
            if self.drawn < KEPT_PICTURES:
                if not isinstance(picture, str):
                    picture = base64.b64encode(picture).decode()
                self.items.append(Output("png", picture))
        elif "text/plain" in data:
            self.text("text", data["text/plain"])


class Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, outputs: Outputs) -> None:
        self.outputs = outputs

    def write(self, text: str) -> int:
        self.outputs.text("stream", text)
        return len(text)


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
    outputs = Outputs(float("inf"))
    forgiving = True
    skipped: list[str]
    errors: list[BaseException]  # of the last cell, skipped or not
    anything_skipped = False

    @classmethod
    def create(cls) -> "Shell":
        config = Config({"HistoryManager": {"enabled": False}})
        config.InlineBackend.print_figure_kwargs = {"bbox_inches": "tight", "dpi": 80}
        shell = cls.instance(
            config=config, display_pub_class=_Publisher, displayhook_class=_Hook, cache_size=0
        )
        shell.display_formatter.active_types = ["text/plain", "image/png"]  # type: ignore[union-attr]
        return shell

    def enable_gui(self, gui: Any = None) -> None:
        pass

    def enable_matplotlib(self, gui: Any = None) -> Any:
        return "inline", "inline"

    def system(self, command: str) -> None:
        self._skip(f"the shell command `{command.removeprefix(sys.executable + ' -m ')[:60]}`")

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> list[str]:
        self.system(cmd)
        return []

    def ask_exit(self) -> None:
        raise SystemExit

    def showtraceback(self, *args: Any, **kwargs: Any) -> None:
        pass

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

    async def run_code(
        self, code_obj: CodeType, result: Any = None, *, async_: bool = False
    ) -> bool:
        """Runs one statement. If it lacks only the student's own computer, the cell goes on."""
        try:
            outcome = eval(code_obj, self.user_global_ns, self.user_ns)
            if async_:
                await outcome
        except BaseException as error:
            if len(self.errors) < MOST_LIBRARIES:
                self.errors.append(error)
            if not (self.forgiving and self._lacks_their_computer(error)):
                result.error_in_exec = error
                return True
            self._skip(f"a statement that failed here ({type(error).__name__}: {str(error)[:80]})")
        return False

    def run(self, source: str, forgiving: bool) -> CellRun:
        self.skipped, self.errors, self.forgiving = [], [], forgiving
        source = NEEDLESS_MAGICS.sub("", source)
        result: ExecutionResult = self.run_cell(source, store_history=True)
        error = result.error_before_exec or result.error_in_exec
        if isinstance(error, Exhausted):
            raise error
        if isinstance(error, MemoryError):
            raise Exhausted("memory")
        value = result.result
        is_flag = type(value).__name__ in ("bool", "bool_")
        return CellRun(
            outputs=self.outputs.items,
            skipped=self.skipped[:MOST_SKIPPED],
            error=None if error is None else _describe(error, source),
            number=float(value) if isinstance(value, numbers.Real) and not is_flag else None,
            is_false=is_flag and not value,
        )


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
        # IPython drops the blank lines that open a cell, and counts from there.
        opening = source[: len(source) - len(source.lstrip())]
        line = line_numbers[0] + opening.count("\n")
    code = [quoted.strip()[:200] for quoted in lines[-4:]]
    return CellError(type(error).__name__, text[:LONGEST_ERROR], line, code)
