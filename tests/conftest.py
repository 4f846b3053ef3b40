import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("support")


@pytest.fixture
def course(tmp_path):
    """A built course with `perceptron`, and no students."""
    from support import make_course

    return make_course(tmp_path / "course", "perceptron")


@pytest.fixture
def browser():
    """Headless Chromium. CI installs it; elsewhere the test is skipped without it."""
    from playwright.sync_api import sync_playwright

    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if not path and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH")
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*quiet, offline])
