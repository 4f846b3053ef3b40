"""Every limit on a submission. A course sets its own with `c.Limits.cell_seconds = 60`."""

from dataclasses import dataclass

MB = 1_000_000


@dataclass(frozen=True)
class Limits:
    submission_mb: float = 50  # all files, with zips unpacked
    files: float = 1000
    cells: float = 2000
    text_mb: float = 1  # the code and Markdown of one notebook, without pictures
    # Seconds are CPU time plus time asleep. Waiting for a busy machine does not count.
    cell_seconds: float = 20
    exercise_seconds: float = 10
    notebook_seconds: float = 300
    memory_mb: float = 2000  # beyond the libraries that are already loaded
    output_mb: float = 100  # printed by one cell or call
    result_mb: float = 16  # returned by one call
    disk_mb: float = 200
