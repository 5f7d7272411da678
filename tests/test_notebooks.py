"""The notebooks run, and everything generated from them is up to date."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
NOTEBOOKS = [p for p in sorted(ROOT.glob("nbs/**/*.ipynb")) if ".ipynb_checkpoints" not in p.parts]


def nbdev(command, *arguments, cwd=ROOT):
    program = (
        shutil.which(f"nbdev-{command}", path=Path(sys.executable).parent) or f"nbdev-{command}"
    )
    done = subprocess.run([program, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "notebook", NOTEBOOKS, ids=lambda path: str(path.relative_to(ROOT / "nbs"))
)
def test_notebook_runs(notebook, request):
    flags = ["data"] * bool(os.environ.get("GRAPHOT_DATA")) + ["slow"] * request.config.option.slow
    nbdev("test", str(notebook), "--flags", " ".join(flags), "--cell-timeout", "0")


def test_package_matches_notebooks(copy):
    def modules(root):
        return {p.relative_to(root): p.read_text("utf-8") for p in root.glob("graphot/**/*.py")}

    nbdev("export", cwd=copy)
    assert modules(copy) == modules(ROOT), "Run nbdev-export."


@pytest.mark.skipif(not shutil.which("quarto"), reason="needs Quarto")
def test_readme_matches_notebook(copy):
    nbdev("readme", cwd=copy)
    assert (copy / "README.md").read_text("utf-8") == (ROOT / "README.md").read_text("utf-8")


def test_every_notebook_is_in_the_sidebar():
    listed = re.findall(r"- (\S+\.ipynb)", (ROOT / "nbs/sidebar.yml").read_text("utf-8"))
    assert sorted(ROOT / "nbs" / each for each in listed) == NOTEBOOKS
