"""What a course's nbgrader_config.py calls, to point stock nbgrader at Set 16."""

import sys
from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from traitlets.config import Config
from traitlets.config.loader import PyFileConfigLoader

from autograder.settings import CONFIG

STOCK_EXCHANGE = Path("/usr/local/share/nbgrader/exchange")
IGNORED = (".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback", "checks.py")
# A machine's own file may call `configure` too, or be a link to the course's.
_reading: set[Path] = set()


def _machine_settings(own_file: Path) -> Config:
    """What nbgrader reads from Jupyter's folders, as on a hub. Our defaults must not hide it."""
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


def _defaults(root: Path, course_id: str) -> Config:
    """A course that began under stock nbgrader keeps its folders."""
    source, exchange = "assignments", root / "exchange"
    if (root / "source").is_dir() and not (root / "assignments").is_dir():
        source = "source"
    if (STOCK_EXCHANGE / course_id / "inbound").is_dir():
        exchange = STOCK_EXCHANGE
    return Config(
        CourseDirectory={"root": str(root), "source_directory": source, "ignore": list(IGNORED)},
        Exchange={"root": str(exchange)},
        ExchangeFactory={
            "list": "autograder.jupyter.exchange.List",
            "release_assignment": "autograder.jupyter.exchange.ReleaseAssignment",
        },
        ExportApp={"plugin_class": "autograder.jupyter.export.Export"},
        Set16={"enabled": True},
    )


def configure(c: Config, config_file: str) -> None:
    """Fills in the settings that neither the file nor the machine has made."""
    if _reading:
        return
    own_file = Path(config_file).resolve()
    settings = _machine_settings(own_file)
    settings.merge(c)
    c.update(settings)

    root = Path(c.CourseDirectory.get("root", own_file.parent))
    for section, values in _defaults(root, c.CourseDirectory.get("course_id", "")).items():
        for name, value in values.items():
            c[section].setdefault(name, value)
    # set16 reads this file too, and is spared the seconds that it takes to import nbgrader.
    if "nbgrader" in sys.modules:
        from autograder.jupyter.install import install

        install()
