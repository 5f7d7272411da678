"""Every public name is in the reference, and every example in a docstring runs."""

import doctest
import inspect
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import graphot

MODULES = [graphot, graphot.inference, graphot.chem, graphot.datasets, graphot.plot]
NEURAL = ["NeuralGraphRegressor", "BarycenterLayer", "FGWLoss", "GraphBatch"]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in [*module.__all__, *NEURAL * (module is graphot)]
    if not inspect.ismodule(getattr(module, name))
}
RESULTS = ("Warning", "Error", "Barycenter", "Significance", "ChangePoint", "GraphBatch")
NEED_FILES = ("fetch_", "read_tu", "plot.spectrum")


@pytest.mark.parametrize(
    "name", [n for n in PUBLIC if not n.endswith(RESULTS) and not any(w in n for w in NEED_FILES)]
)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, None)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    plt.close("all")
    assert tried and not failed


def test_the_reference_lists_every_name():
    page = (Path(__file__).parent.parent / "nbs/reference.ipynb").read_text("utf-8")
    assert [name for name in PUBLIC if f"[{name.removeprefix('graphot.')}](" not in page] == []
