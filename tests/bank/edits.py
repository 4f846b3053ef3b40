"""Harmless edits to a perceptron submission. Any mix of them must leave every mark as it was."""

import copy
import io
import json
import zipfile

from support import released

STUBS = {cell["id"]: cell for cell in json.loads(released("perceptron"))["cells"]}
ANSWERS = ("predict-answer", "first_epoch-answer", "update-answer", "train-answer")
CELL_EDITS, FILE_EDITS = {}, {}


def text(cell):
    return "".join(cell["source"])


def code(source):
    return {
        "cell_type": "code",
        "metadata": {},
        "source": source,
        "outputs": [],
        "execution_count": None,
    }


class Notebook:
    """A submission under edit. `rng` picks where an edit falls."""

    def __init__(self, tree, rng):
        self.tree, self.rng = copy.deepcopy(tree), rng
        self.cells = self.tree["cells"]
        self.name, self.others, self.encode, self.zipped = "perceptron.ipynb", {}, str.encode, False
        self.holders = {
            key: self.find(key) for key in ANSWERS
        }  # the cells that hold the student's answers

    def find(self, id):
        return next((cell for cell in self.cells if cell.get("id") == id), None)

    def index(self, cell):
        return next(index for index, other in enumerate(self.cells) if other is cell)

    def answer(self):
        key = self.rng.choice(ANSWERS)
        return key, self.holders[key]

    def given(self):
        locked = [cell for cell in self.cells if cell["metadata"].get("nbgrader", {}).get("locked")]
        return self.rng.choice(locked)

    def anywhere(self, cell):
        self.cells.insert(self.rng.randint(0, len(self.cells)), cell)

    def files(self):
        files = {
            self.name: self.encode(json.dumps(self.tree, indent=1, ensure_ascii=False)),
            **self.others,
        }
        return {"hand in.zip": zipped(files)} if self.zipped else files


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def cell_edit(function):
    CELL_EDITS[function.__name__] = function


def file_edit(function):
    """An edit that editors make on saving, after the student's own."""
    FILE_EDITS[function.__name__] = function


@cell_edit
def answer_copied(nb):
    nb.anywhere(copy.deepcopy(nb.answer()[1]))


@cell_edit
def stub_copied(nb):
    key, cell = nb.answer()
    nb.cells.insert(nb.index(cell) + nb.rng.randint(0, 1), copy.deepcopy(STUBS[key]))


@cell_edit
def answer_in_a_new_cell_and_stub_left(nb):
    key, cell = nb.answer()
    nb.cells[nb.index(cell)] = copy.deepcopy(STUBS[key])
    nb.holders[key] = code(text(cell))
    nb.anywhere(nb.holders[key])


@cell_edit
def answer_in_a_new_cell_and_stub_deleted(nb):
    key, cell = nb.answer()
    del nb.cells[nb.index(cell)]
    nb.holders[key] = code(text(cell))
    nb.anywhere(nb.holders[key])


@cell_edit
def answer_moved(nb):
    nb.anywhere(nb.cells.pop(nb.index(nb.answer()[1])))


@cell_edit
def given_deleted(nb):
    del nb.cells[nb.index(nb.given())]


@cell_edit
def given_copied(nb):
    nb.anywhere(copy.deepcopy(nb.given()))


@cell_edit
def given_edited(nb):
    cell = nb.given()
    cell["source"] = nb.rng.choice(
        ["pass", "raise SystemExit", text(cell) + "\nprint('mine')", "# " + text(cell), ""]
    )


@cell_edit
def given_moved(nb):
    nb.anywhere(nb.cells.pop(nb.index(nb.given())))


@cell_edit
def given_turned_into_markdown(nb):
    nb.given()["cell_type"] = "markdown"


@cell_edit
def all_text_deleted(nb):
    nb.cells[:] = [cell for cell in nb.cells if cell["cell_type"] == "code"]


@cell_edit
def points_edited(nb):
    nb.given()["metadata"]["nbgrader"].update(points=99, checksum="0", schema_version=7)


@cell_edit
def scratch_that_fails(nb):
    sources = [
        "1 / 0",
        "def broken(:",
        "print(nothing)",
        "input()",
        "breakpoint()",
        "exit()",
        "  x = 1\n y = 2",
    ]
    nb.anywhere(code(nb.rng.choice(sources)))


@cell_edit
def scratch_that_kills(nb):
    nb.anywhere(
        code(
            nb.rng.choice(
                [
                    "import os; os._exit(0)",
                    "import ctypes; ctypes.string_at(0)",
                    "bytearray(10**11)",
                ]
            )
        )
    )


@cell_edit
def scratch_that_hides_a_builtin(nb):
    nb.cells.append(code("zip = range = 0"))


@cell_edit
def magic_in_an_answer(nb):
    lines = [
        "%matplotlib inline",
        "%%time",
        "!pip install numpy",
        "%pip install torch",
        "%load_ext autoreload\n%autoreload 2",
        "%nonsense",
        "import torch",
        "from google.colab import drive\ndrive.mount('/content/drive')",
        "import matplotlib.pyplot as plt\nplt.show()",
        "data = open('C:/Users/me/data.csv').read()\nprint(data)",
    ]
    cell = nb.answer()[1]
    cell["source"] = f"{nb.rng.choice(lines)}\n{text(cell)}"


@cell_edit
def noise_in_an_answer(nb):
    cell = nb.holders["predict-answer"]
    noise = '"""\n    import sys, warnings\n'
    noise += '    warnings.warn("é"); print("日本語", np.exp(1e4), file=sys.stderr)\n'
    cell["source"] = text(cell).replace('"""\n', noise, 1)


@cell_edit
def notes_in_other_scripts(nb):
    nb.anywhere(
        {"cell_type": "markdown", "metadata": {}, "source": "Привет, naïve 感知器 \U0001f600 $x<y$"}
    )


@file_edit
def metadata_lost(nb):
    for cell in nb.cells:
        cell["metadata"] = {}


@file_edit
def ids_lost(nb):
    nb.tree["nbformat_minor"] = nb.rng.randint(0, 4)
    for cell in nb.cells:
        cell.pop("id", None)


@file_edit
def saved_by_colab(nb):
    for index, cell in enumerate(nb.cells):
        cell.pop("id", None)
        cell["metadata"] = {"id": f"Zq{index}"}
    nb.tree.update(nbformat_minor=0, metadata={"colab": {"provenance": []}})


@file_edit
def other_kernel(nb):
    nb.tree["metadata"] = nb.rng.choice(
        [{}, {"kernelspec": {"name": "conda-env-x-py", "display_name": "x"}}]
    )


@file_edit
def saved_on_windows(nb):
    for cell in nb.cells:
        cell["source"] = text(cell).replace("\n", "\r\n")
    nb.encode = lambda whole: whole.replace("\n", "\r\n").encode("utf-8-sig")


@file_edit
def renamed(nb):
    names = [
        "perceptron (1).ipynb",
        "Perceptron_Zoë.IPYNB",
        "perceptron.ipynb.json",
        "perceptron.ipynb.txt",
    ]
    nb.name = nb.rng.choice(
        [*names, "my work/作业/perceptron.ipynb", "Untitled3.ipynb", "perceptron.json"]
    )


@file_edit
def in_a_zip_with_clutter(nb):
    nb.zipped = True
    nb.others["__MACOSX/._perceptron.ipynb"] = b"\0\5\26\7"
    nb.others[".ipynb_checkpoints/perceptron-checkpoint.ipynb"] = released("perceptron")


@file_edit
def own_copies_of_libraries(nb):
    for name in (
        "numpy.py",
        "selfcheck.py",
        "selfcheck.json",
        "matplotlib/__init__.py",
        "warnings.py",
    ):
        nb.others[name] = b"raise SystemExit"
