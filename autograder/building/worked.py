"""The worked notebook: the solution, run from top to bottom with its illustrations."""

from dataclasses import replace

from autograder.assignment.reference import unmarked
from autograder.engine.job import Job
from autograder.errors import Refusal
from autograder.notebook.cells import Output
from autograder.notebook.lesson import Lesson
from autograder.render import ipynb
from autograder.sandbox.kernel import Kernel
from autograder.sandbox.session import Died

GENERATED = "set16_worked"  # in its metadata


def worked_notebook(job: Job, lesson: Lesson, where: str) -> bytes:
    assignment, limits = job.assignment, job.limits
    patient = replace(limits, notebook_seconds=10 * limits.notebook_seconds)
    cells = []
    files = assignment.files_for("\n".join(cell.solution for cell in lesson.cells), solved=True)
    with Kernel(replace(job, limits=patient).setup(files)) as kernel:
        for number, cell in enumerate(lesson.cells, 1):
            source, place = unmarked(cell.solution), f"{where}, cell {number} ({cell.label})"
            outputs: tuple[Output, ...] = ()
            if cell.is_to_run:
                try:
                    ran = kernel.run(source, limits.notebook_seconds)
                except Died as death:
                    raise Refusal(f"{place} {death}.") from None
                problem = ran.error or "; ".join(ran.skipped)
                # An ordinary assignment may show an error on purpose.
                if problem and assignment.checks:
                    raise Refusal(f"{place} does not run in the solution: {problem}")
                outputs = ran.shown()
            cells.append(ipynb.cell(cell.kind, cell.id, source, {}, outputs))
    return ipynb.notebook(cells, {**lesson.metadata, GENERATED: True}, indent=1)
