"""`set16 verify` on the kit's own assignments. `make proof` runs 200 seeds."""

import pytest

from autograder.cli.authoring import show_verify
from support import NAMES, make_course


@pytest.mark.parametrize("name", NAMES)
def test_the_checks_are_sound(tmp_path, capsys, name):
    assert show_verify(make_course(tmp_path, name), name, seeds=2, slips=3, jobs=1), (
        capsys.readouterr().out
    )
