"""The `set16` command. Each command imports what it needs when it is called, so that `--help` is instant."""

import functools
import os
import signal
import sqlite3
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from autograder.errors import GraderFault, Refusal

if TYPE_CHECKING:
    from autograder.course import Course

app = typer.Typer(
    help="Autograded neural-network exercises on nbgrader. Commands work on the course in the current folder.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Name = Annotated[str, Argument(metavar="NAME", help="An assignment.")]
AnyName = Annotated[str | None, Argument(metavar="[NAME]", help="One assignment. Default: all.")]
Jobs = Annotated[int | None, Option("--jobs", "-j", min=1, help="Workers on this machine. Default: one for each core.")]
Zip = Annotated[Path | None, Option("--zip", metavar="FILE", help="Write this zip, and leave the exchange alone.")]


def _course() -> "Course":
    from autograder.course import Course

    return Course.open(Path.cwd())


@app.command()
def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to make it.")] = Path("set16-demo"),
    students: Annotated[int, Option(min=1, help="The size of the sample class.")] = 30,
    jobs: Jobs = None,
) -> None:
    """Make a course with a sample class, and grade it."""
    from autograder.commands import starting

    raise typer.Exit(not starting.demo(folder, students, jobs))


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR", help="The new course's folder.")]) -> None:
    """Make a course with all the kit's assignments, built."""
    from autograder.commands import starting

    starting.init(folder)


@app.command()
def new(name: Name) -> None:
    """Start an assignment of your own from a small working one."""
    from autograder.commands import starting

    starting.new(_course(), name)


@app.command()
def build(name: AnyName = None) -> None:
    """Turn assignments/ into release/, solutions/ and the gradebook."""
    from autograder.commands import authoring

    authoring.build(_course(), name)


@app.command()
def verify(
    name: AnyName = None,
    seeds: Annotated[int, Option(min=1, help="Draws of the hidden inputs. Use 200 for the full proof.")] = 3,
    jobs: Jobs = None,
) -> None:
    """Prove that the checks mark rightly.

    The solution gets full marks and the blank none, each mistake is named, and each right variant is accepted.
    """
    from autograder.commands import authoring

    raise typer.Exit(not authoring.verify(_course(), name, seeds, jobs))


@app.command()
def roster(file: Annotated[Path, Argument(metavar="FILE", help="A CSV, or a platform's gradebook.")]) -> None:
    """Add a class list to the gradebook. Nobody is removed."""
    from autograder.commands import term

    term.roster(_course(), file)


@app.command(context_settings={"ignore_unknown_options": True})  # An offset such as -0800 is no option.
def due(
    name: Name,
    when: Annotated[
        list[str] | None, Argument(metavar="[WHEN]", help="Such as 2026-03-09 23:59 America/New_York, or none.")
    ] = None,
    student: Annotated[str | None, Option(metavar="ID", help="Give this student an extension until then.")] = None,
) -> None:
    """Set or show the due date, or give an extension."""
    from autograder.commands import term

    term.due(_course(), name, " ".join(when or ()), student)


@app.command()
def release(name: Name, archive: Zip = None) -> None:
    """Hand out, through nbgrader's exchange or as a zip."""
    from autograder.commands import handing

    handing.release(_course(), name, archive)


@app.command()
def collect(
    name: Name,
    source: Annotated[
        Path | None,
        Argument(metavar="[ZIP or DIR]", help="From Canvas, Moodle or Blackboard, or plain. Default: the exchange."),
    ] = None,
    worksheet: Annotated[
        Path | None, Option(metavar="FILE", help="Moodle's grading worksheet, which adds emails and times.")
    ] = None,
) -> None:
    """Take work in, from the exchange, a download or a folder.

    The latest attempt goes to submitted/. Earlier ones are kept, and collecting twice changes nothing.
    """
    from autograder.commands import handing

    handing.collect(_course(), name, source, worksheet)


@app.command()
def grade(
    name: AnyName = None,
    jobs: Jobs = None,
    force: Annotated[bool, Option("--force", help="Also run the submissions that have not changed.")] = False,
    unconfined: Annotated[bool, Option("--unconfined", help="Run students' code with all your own rights.")] = False,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Grade on this Dask scheduler's workers.")] = None,
) -> None:
    """Mark submitted/, and write the gradebook, feedback and report.

    Only what has changed runs again. Manual marks and comments are kept. Exits 0 when the batch was finished.
    """
    from autograder.sandbox import launch
    from autograder.sandbox.confine import Mode, mode_for_submissions

    course = _course()
    names = course.assignments(name)
    if scheduler and jobs:
        raise Refusal("--jobs sets the workers on this machine, so it does not go with --scheduler.")
    if scheduler:
        mode = Mode.UNCONFINED if unconfined else Mode.CONFINED
    else:
        mode = mode_for_submissions(unconfined, course.root)
        launch.warm_up([])  # The fork server starts on another core, while this process imports the rest.

    from autograder.batch import cluster, run
    from autograder.commands import grading

    with cluster.on_cluster(scheduler, mode) if scheduler else nullcontext(run.on_this_machine(jobs)) as mapper:
        finished = grading.grade(course, names, mode, mapper, force)
    raise typer.Exit(not finished)


@app.command()
def feedback(name: Name, archive: Zip = None) -> None:
    """Return feedback, through the exchange or as a zip.

    The pages show your manual marks and comments. Those whose mark is not final are held back.
    """
    from autograder.commands import returning

    returning.feedback(_course(), name, archive)


@app.command()
def export(
    name: Name,
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="The file to write.")],
    into: Annotated[Path | None, Option(metavar="FILE", help="A gradebook from Canvas, Moodle or Blackboard.")] = None,
    column: Annotated[str | None, Option(metavar="TITLE", help="Its column. Default: the one called NAME.")] = None,
) -> None:
    """Write marks as CSV, or into a platform's gradebook.

    Work without a final mark never becomes a zero.
    """
    from autograder.commands import returning

    returning.export(_course(), name, output, into, column)


@app.command()
def gradescope(
    name: Name,
    output: Annotated[Path | None, Option("--output", "-o", help="Default: NAME-gradescope.zip.")] = None,
) -> None:
    """Write the autograder zip for Gradescope."""
    from autograder.commands import gradescope

    gradescope.write_zip(_course(), name, output)


def _stop_at_once(main_process: int, *signal_details: object) -> None:
    """Every write survives a kill, whereas a KeyboardInterrupt gets lost or garbled inside an import or a fork."""
    if os.getpid() == main_process:
        show_cursor = b"\x1b[?25h\n" if sys.stderr.isatty() else b""
        os.write(2, show_cursor + b"set16: stopped. Nothing is lost; run it again to finish.\n")
        os._exit(130)


def main() -> None:
    signal.signal(signal.SIGINT, functools.partial(_stop_at_once, os.getpid()))
    # Each core gets a worker, so numpy's own threads would only be in the way.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    try:
        status = app(standalone_mode=False)
    except (Refusal, GraderFault) as error:
        sys.exit(f"set16: {error}")
    except OSError as error:
        sys.exit(f"set16: {error.filename or 'the system'}: {error.strerror or error}")
    except sqlite3.Error as error:
        sys.exit(f"set16: the gradebook cannot be used: {error}")
    except Exception as error:
        if not hasattr(error, "format_message"):  # typer keeps the class of its usage errors to itself.
            raise
        print(f"set16: {error.format_message()}".removeprefix("set16: " * (len(sys.argv) == 1)), file=sys.stderr)
        sys.exit(2)
    sys.exit(int(status or 0))
