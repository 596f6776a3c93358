"""The pytest plugin that makes plain `pytest` work in a source folder and in a handout."""

import importlib
import shutil
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import ModuleType

import pytest

pytest_plugins = ["fairmark.testing.fixtures"]
_SETTINGS = "assignment.toml"
_PLACES = pytest.StashKey[dict[Path, tuple[Path, list[Path]]]]()


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".ipynb" or not (file_path.parent / _SETTINGS).is_file():
        return None
    from fairmark.testing.notebooks import TestCells, source_notebook

    is_source = source_notebook(file_path.parent) == file_path
    return TestCells.from_parent(parent, path=file_path) if is_source else None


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
    files = [each.path for each in node.listchain() if isinstance(each, pytest.File)][:1]
    folder = next(
        (f for path in files for f in path.parents[:3] if (f / _SETTINGS).is_file()), None
    )
    with pytest.MonkeyPatch.context() as patch:
        if folder:
            places = node.config.stash.setdefault(_PLACES, {})
            if folder not in places:
                places[folder] = _places(folder, node.config)
            working, importable = places[folder]
            for path in importable:
                patch.syspath_prepend(path.resolve())
            patch.chdir(working)
            patch.setenv("MPLBACKEND", "Agg")
        yield


def _places(folder: Path, config: pytest.Config) -> tuple[Path, list[Path]]:
    """The working folder, and the folders to import from."""
    from fairmark.assignment.settings import read_settings
    from fairmark.testing.notebooks import scratch_folder, source_notebook, stand_in

    settings, notebook = read_settings(folder / _SETTINGS), source_notebook(folder)
    importable = [folder, stand_in(notebook, config)] if notebook else [folder]
    if settings.data in ((), ("data",)):
        return folder, importable
    working = scratch_folder(config)
    for entry in settings.data:
        shutil.copytree(folder / entry, working / "data", dirs_exist_ok=True)
    for entry in (*(settings.files or [f"{settings.module}.py"] * (not notebook)), *settings.given):
        (working / entry).parent.mkdir(parents=True, exist_ok=True)
        if (folder / entry).is_dir():
            shutil.copytree(folder / entry, working / entry, dirs_exist_ok=True)
        else:
            shutil.copy(folder / entry, working / entry)
    return working, importable


@pytest.fixture(scope="session")
def reference(request: pytest.FixtureRequest) -> ModuleType:
    """The reference solution's first file. Only hidden tests may ask for it."""
    from fairmark.assignment.model import module_name
    from fairmark.assignment.settings import read_settings

    folders = list(request.config.stash.get(_PLACES, {}))
    if len(folders) != 1:
        pytest.fail("the reference fixture needs pytest to run on one assignment's folder")
    settings = read_settings(folders[0] / _SETTINGS)
    return importlib.import_module(settings.module or module_name(settings.files[0]))
