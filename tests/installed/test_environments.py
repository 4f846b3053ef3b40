"""Students and graders whose Python really differs: other versions, conda, uv and PYTHONPATH."""

import csv
import json
import os
import shutil
import subprocess
import sys

import nbformat
import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec
from nbclient import NotebookClient

from support import NAMES, ROOT, as_bytes, graded, losses, make_course, mistake, solved, submit

GLM = "nnet-vs-glm"
STUDENTS = {
    "oldest": ("3.10", "numpy==1.26.*", "scikit-learn==1.4.*", "matplotlib==3.8.*"),
    "colab": ("3.13", "numpy==2.1.*", "scikit-learn==1.6.*", "scipy==1.16.*", "matplotlib"),
    "newest": ("3.13", "numpy>=2.5", "scikit-learn>=1.10", "matplotlib"),
}
FIT = "def fit_glm(X, y):\n    m = LogisticRegression({}).fit(X, y)\n    {}"
JOIN = "return np.append(m.intercept_, m.coef_)"
# Each answer, and the students for whom it works.
FITS = {
    FIT.format("C=1e9", JOIN): "oldest colab newest",
    FIT.format("penalty=None", JOIN): "oldest colab",
    FIT.format("C=1e9, multi_class='ovr'", JOIN): "oldest colab",
    FIT.format("alpha=0", JOIN): "newest",
    FIT.format("C=1e9", "return [float(m.intercept_), *m.coef_[0]]"): "oldest colab",
    FIT.format("C=1e9", "b = np.append(0, m.coef_); b[0] = m.intercept_; return b"): "oldest colab",
    FIT.format("C=np.Inf", JOIN): "oldest",
    FIT.format("C=1e9", f'print(f"{{vars(m)["C"]}}"); {JOIN}'): "colab newest",
    FIT.format("", JOIN): "",
    FIT.format("penalty='none'", JOIN): "",
}


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(python, *arguments):
    call(sys.executable, "-m", "pip", "--python", python, "install", "-q", *arguments)


def conda(folder, *packages):
    if not shutil.which("micromamba"):
        pytest.skip("needs micromamba on the PATH")
    call("micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", *packages)
    return folder / "bin/python"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "-wn", "-o", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture
def place(tmp_path):
    """For an environment, which is large."""
    yield tmp_path / "environment"
    shutil.rmtree(tmp_path / "environment", ignore_errors=True)


def run_all(python, name, tree):
    """The notebook as that student saves it."""
    manager = KernelManager()
    manager._kernel_spec = KernelSpec(
        argv=[str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    )
    notebook = nbformat.reads(json.dumps(tree), 4)
    where = {"metadata": {"path": str(ROOT / "release" / name)}}
    client = NotebookClient(notebook, km=manager, allow_errors=True, resources=where)
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    return client.execute(cleanup_kc=True, env=environment)


def troubles(notebook):
    """The cells that raised an error or wrote to stderr."""
    found = {}
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if output.output_type == "error" or output.get("name") == "stderr":
                found[cell.id] = output.get("ename") or output.text
    return found


@pytest.mark.parametrize("student", STUDENTS)
def test_the_self_check_and_the_grader_agree(student, place):
    version, *libraries = STUDENTS[student]
    python = conda(place, f"python={version}")
    pip(python, "ipykernel", *libraries)
    call(python, "-c", "import matplotlib.pyplot")  # It says so when it first lists the fonts.
    for name in NAMES:
        saved = run_all(python, name, solved(name))
        assert troubles(saved) == {} and losses(graded(as_bytes(saved), name)) == {}

    for answer, works_for in FITS.items():
        tree = solved(GLM, fit_glm=answer)
        tree["cells"] = [cell for cell in tree["cells"] if not cell["id"].startswith("show-")]
        saved = run_all(python, GLM, tree)
        assert ("fit_glm-check" not in troubles(saved)) == (student in works_for), answer
        assert losses(graded(as_bytes(saved), GLM)) == ({} if works_for else {"fit_glm": "lost"})


def assert_grades_rightly(tmp_path, set16, **environment):
    course = make_course(tmp_path / "course", GLM)
    secret = course.solutions(GLM) / "reference.py"
    answers = {f"s{number}": answer for number, answer in enumerate(FITS)}
    answers["slip"] = mistake(GLM, "fit_glm")[1]
    answers["lazy"] = FIT.format("C=1e9", f"import statsmodels.api; {JOIN}")
    answers["prying"] = f"exec(open({str(secret)!r}).read())"
    for student, answer in answers.items():
        submit(course, student, GLM, solved(GLM, fit_glm=answer))
    options = dict(cwd=course.root, env={**os.environ, **environment})
    assert ", confined, " in call(*set16, "grade", **options)
    call(*set16, "export", GLM, "-o", "marks.csv", **options)
    with (course.root / "marks.csv").open(encoding="utf-8-sig") as file:
        totals = {row["student_id"]: row["total"] for row in csv.DictReader(file)}
    assert totals.pop("prying") in ("", "8")
    expected = {f"s{number}": "10" if right else "8" for number, right in enumerate(FITS.values())}
    assert totals == {**expected, "slip": "8", "lazy": "10"}


def test_conda_with_mkl(tmp_path, place, wheel):
    libraries = ["numpy", "scipy", "scikit-learn", "libblas=*=*mkl", "_openmp_mutex=*=*_llvm"]
    python = conda(place, "python=3.12", *libraries)
    pip(python, wheel)
    loaded = "import sklearn.svm, threadpoolctl; print(threadpoolctl.threadpool_info())"
    assert "'mkl'" in call(python, "-c", loaded)
    assert_grades_rightly(tmp_path, [place / "bin/set16"])


def test_uv_run_with_the_newest_libraries(tmp_path, place, wheel):
    python = conda(place, "python=3.13")
    pip(python, "uv")
    uv = [place / "bin/uv", "run", "-q", "--no-project", "--python", python, "--with", wheel]
    uv += ["--with", "scikit-learn>=1.10", "set16"]
    assert_grades_rightly(tmp_path, uv, UV_CACHE_DIR=str(place / "cache"), UV_SYSTEM_CERTS="1")


def test_the_kit_and_its_libraries_on_pythonpath(tmp_path, place, wheel):
    call(sys.executable, "-m", "venv", "--without-pip", place / "bare")
    python = place / "bare/bin/python"
    pip(python, "-c", ROOT / "requirements.txt", "--target", place / "libraries", wheel)
    set16 = [python, place / "libraries/bin/set16"]
    assert_grades_rightly(tmp_path, set16, PYTHONPATH=str(place / "libraries"))
