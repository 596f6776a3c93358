"""A notebook may be slow, so a correct one is run only once."""

import nbformat

from fairmark import build, grade
from fairmark.authoring.new import new
from original_tools import own_marks

ANSWERS = {
    "clean =": "clean = meals[np.isfinite(meals).all(axis=1)]",
    "mean_tip =": "mean_tip = sum(clean[:, 1]) / len(clean)\nlarger = 'mean'",
    "def predict": "def predict(bill):\n    return 0.15 * bill",
}


def test_each_cell_of_a_correct_notebook_runs_once(tmp_path):
    """The lab has public, hidden and audited tests. Unconfined, a cell can log its own run."""
    new(tmp_path / "hw", "notebook")
    notebook = nbformat.read(build(tmp_path / "hw", tmp_path / "out").folder / "hw.ipynb", 4)
    log = tmp_path / "log"
    for start, answer in ANSWERS.items():
        [cell] = [each for each in notebook.cells if each.source.startswith(start)]
        cell.source = f"with open({str(log)!r}, 'a') as log: print({start!r}, file=log)\n{answer}"
    nbformat.write(notebook, tmp_path / "ada.ipynb")

    graded = grade(tmp_path / "hw", tmp_path / "ada.ipynb", tmp_path / "results", sandbox=False)

    assert own_marks(graded)["ada"].items() >= {"clean": 2, "typical": 3, "predict": 3}.items()
    assert log.read_text(encoding="utf-8").splitlines() == list(ANSWERS)
