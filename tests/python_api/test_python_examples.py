import re
from pathlib import Path

import pytest
from small import pyharl

EXAMPLES = Path(__file__).parents[2] / "python/examples"


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_each_example_is_short_and_learns(example, python):
    assert len(example.read_text().splitlines()) < 40
    printed = float(python(example).stdout)
    if example.stem == "own_environment":
        assert printed == -8  # The shortest way.
        return
    (log,) = Path().rglob("metrics.jsonl")
    returns = pyharl.Run(log.parent).metrics()["train/return"]
    assert returns.iloc[-1] > returns.iloc[0] + 5  # Each is a mean of 800 episodes.


def test_the_tutorial_runs_and_shows_a_bar_a_curve_a_figure_and_a_clip():
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    notebook = nbformat.read(EXAMPLES / "tutorial.ipynb", as_version=4)
    nbclient.execute(notebook, timeout=300)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert re.findall(r'<progress value="1.0*"|data:image/\w+|<table', shown) == [
        '<progress value="1.0000"',
        "data:image/svg",
        "<table",
        '<progress value="1.0000"',
        "data:image/svg",
        "data:image/gif",
    ]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/python_extending.md"])
def test_the_manuals_code_runs(page, python, root):
    blocks = re.findall(
        r"^```python\n(.*?)^```", (root / page).read_text(), re.DOTALL | re.MULTILINE
    )
    Path("page.py").write_text("\n".join(blocks))
    python("page.py")
    assert list(Path().rglob("summary.json"))
