"""Names the settings of a course that have no effect under Set 16."""

import fnmatch

from autograder.assignment.source import RELEASE_SETTINGS
from autograder.course.gradebook import Gradebook
from autograder.errors import notices
from autograder.settings import CONFIG, TIMEOUT_SECTIONS, Course

# Set 16's own work reads these, or they belong to a part of nbgrader that it leaves as it is.
USED = """
    Set16.enabled Set16.unconfined Set16.shared_folders Limits.* Deadlines.* CourseDirectory.*
    GenerateAssignment.preprocessors ClearMarkScheme.* ClearOutput.* *.p*_convert_hook
    Autograde.exclude_overwriting Autograde.create_student *.force
    Exchange* *Plugin.* AssignLatePenalties.* *App.* Application.* NbGrader.* Authenticator.*
    Validator.* Formgrade* NbGraderAPI.*
"""
SET_BY_NBGRADER = "Exporter.default_preprocessors"
EXCEPT = "CourseDirectory.include CourseDirectory.notebook_id CourseDirectory.groupshared"
SAID = "unused settings"


def unused_settings(course: Course) -> list[str]:
    used = [*USED.split(), SET_BY_NBGRADER, *(f"{section}.*" for section in RELEASE_SETTINGS)]
    used += [f"{section}.timeout" for section in TIMEOUT_SECTIONS]
    unused = []
    for section, values in course.config.items():
        for name in values if isinstance(values, dict) else ():
            setting = f"{section}.{name}"
            is_used = any(fnmatch.fnmatchcase(setting, pattern) for pattern in used)
            if not is_used or setting in EXCEPT.split():
                unused.append(setting)
    return sorted(unused)


def name_unused_settings(book: Gradebook) -> None:
    """Each is named once."""
    said = book.meta(SAID).split()
    if new := [setting for setting in unused_settings(book.course) if setting not in said]:
        notices.warning("Set 16 does not use these settings of %s: %s.", CONFIG, ", ".join(new))
        book.set_meta(SAID, " ".join([*said, *new]))
