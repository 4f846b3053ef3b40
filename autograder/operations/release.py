"""Hands an assignment out. Students get what its source builds, whatever else release/ holds."""

from pathlib import Path

from autograder import archives
from autograder.lms import exchange
from autograder.operations.build import build_in
from autograder.operations.turn import check_output, working_on
from autograder.settings import Course


def release_as_zip(course: Course, name: str, path: Path) -> None:
    check_output(path, ".zip")
    with working_on(course, name) as (store, outputs):
        files = build_in(store, outputs).released
        with outputs.named_file(path) as draft:
            archives.write_zip(draft, ((f"{name}/{file}", data) for file, data in files.items()))


def release_to_exchange(course: Course, name: str, send: exchange.Send | None = None) -> None:
    with working_on(course, name) as (store, outputs):
        files = build_in(store, outputs).released
        if send is None:
            send = exchange.sender(
                exchange.transfer(course, name, "release_assignment", force=True)
            )
        send((f"release/{name}/{file}", data) for file, data in files.items())
