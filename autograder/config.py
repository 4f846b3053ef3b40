"""What a course's nbgrader_config.py calls, to point stock nbgrader at Set 16."""

import sys
from pathlib import Path

from traitlets.config import Config


def configure(c: Config, config_file: str) -> None:
    """Fills in the settings that the file has not made itself."""
    root = Path(config_file).resolve().parent
    ignored = [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback", "checks.py"]
    defaults = Config(
        CourseDirectory={"root": str(root), "source_directory": "assignments", "ignore": ignored},
        Exchange={"root": str(root / "exchange")},
        ExportApp={"plugin_class": "autograder.native.Export"},
        Set16={"enabled": True},
    )
    for section, settings in defaults.items():
        for name, value in settings.items():
            c[section].setdefault(name, value)
    # set16 reads this file too, and is spared the seconds that it takes to import nbgrader.
    if "nbgrader" in sys.modules:
        from autograder import native

        native.install()
