"""What a course's nbgrader_config.py calls, to point stock nbgrader at Set 16."""

import sys
from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from traitlets.config import Config
from traitlets.config.loader import PyFileConfigLoader

from autograder.course import CONFIG

STOCK_EXCHANGE = Path("/usr/local/share/nbgrader/exchange")
_reading: set[Path] = set()  # A machine's own file may call `configure` too, or be a link to the course's.


def _machine_settings(own_file: Path) -> Config:
    """What nbgrader reads from Jupyter's folders, as on a hub. Our defaults must not hide it, nor set16 miss it."""
    settings = Config()
    _reading.add(own_file)
    try:
        for folder in reversed(jupyter_config_path()):
            path = Path(folder, CONFIG)
            if path.is_file() and path.resolve() not in _reading:
                settings.merge(PyFileConfigLoader(CONFIG, folder).load_config())
    finally:
        _reading.discard(own_file)
    settings.CourseDirectory.pop("root", None)
    return settings


def configure(c: Config, config_file: str) -> None:
    """Fills in the settings that neither the file nor the machine has made."""
    own_file = Path(config_file).resolve()
    if _reading:
        return
    settings = _machine_settings(own_file)
    settings.merge(c)
    c.update(settings)

    root = Path(c.CourseDirectory.get("root", own_file.parent))
    # A course that began under stock nbgrader keeps its folders.
    source = "source" if (root / "source").is_dir() and not (root / "assignments").is_dir() else "assignments"
    in_use = (STOCK_EXCHANGE / c.CourseDirectory.get("course_id", "") / "inbound").is_dir()
    ignored = [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback", "checks.py"]
    defaults = Config(
        CourseDirectory={"root": str(root), "source_directory": source, "ignore": ignored},
        Exchange={"root": str(STOCK_EXCHANGE if in_use else root / "exchange")},
        ExchangeFactory={
            "list": "autograder.native.exchange.List",
            "release_assignment": "autograder.native.exchange.ReleaseAssignment",
            "release_feedback": "autograder.native.exchange.ReleaseFeedback",
        },
        ExportApp={"plugin_class": "autograder.native.export.Export"},
        Set16={"enabled": True},
    )
    for section, values in defaults.items():
        for name, value in values.items():
            c[section].setdefault(name, value)
    # set16 reads this file too, and is spared the seconds that it takes to import nbgrader.
    if "nbgrader" in sys.modules:
        from autograder.native import commands

        commands.install()
