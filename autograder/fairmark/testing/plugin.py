"""The pytest plugin that makes plain `pytest` work in a source folder and in a handout."""

import importlib
import shutil
import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import ModuleType

import pytest

pytest_plugins = ["fairmark.testing.fixtures"]
_WORKING = pytest.StashKey[dict[Path, Path]]()


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, object, object]:
    # Test modules import the graded module and may read data/ as they load.
    with _inside(collector) if isinstance(collector, pytest.Module) else nullcontext():
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    with _inside(item):
        return (yield)


@contextmanager
def _inside(node: pytest.Collector | pytest.Item) -> Iterator[None]:
    """Work in a folder that has the assignment's data under data/, as grading does."""
    folder = next((f for f in node.path.parents[:3] if (f / "assignment.toml").is_file()), None)
    with pytest.MonkeyPatch.context() as patch:
        if folder:
            working = node.config.stash.setdefault(_WORKING, {})
            if folder not in working:
                working[folder] = _working_folder(folder, node.config)
            patch.syspath_prepend(folder.resolve())
            patch.chdir(working[folder])
            patch.setenv("MPLBACKEND", "Agg")
        yield


def _working_folder(folder: Path, config: pytest.Config) -> Path:
    from fairmark.assignment.settings import read_settings

    data = read_settings(folder / "assignment.toml").data
    if data in ((), ("data",)):
        return folder
    working = Path(tempfile.mkdtemp(prefix="fairmark-"))
    config.add_cleanup(lambda: shutil.rmtree(working))
    for entry in data:
        shutil.copytree(folder / entry, working / "data", dirs_exist_ok=True)
    return working


@pytest.fixture(scope="session")
def reference(request: pytest.FixtureRequest) -> ModuleType:
    """The reference solution. Only hidden tests may ask for it."""
    from fairmark.assignment.settings import read_settings

    folders = list(request.config.stash.get(_WORKING, {}))
    if len(folders) != 1:
        pytest.fail("the reference fixture needs pytest to run on one assignment's folder")
    return importlib.import_module(read_settings(folders[0] / "assignment.toml").module)
