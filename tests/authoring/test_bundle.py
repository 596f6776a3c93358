"""What the handout's wheel makes a student install."""

import configparser
import io
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from fairmark import build
from fairmark.authoring.bundle import make_wheel
from fairmark.authoring.new import new

ROOT = Path(__file__).parents[2]
# From pip-freeze.txt in github.com/googlecolab/backend-info, August 2026.
COLAB = {"chardet": "5.2.0", "jinja2": "3.1.6", "matplotlib": "3.10.0", "msgpack": "1.2.1"}
COLAB |= {"markdown-it-py": "4.2.0", "numpy": "2.1.3", "psutil": "5.9.5", "pytest": "8.4.2"}


def requirements(wheel):
    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
        [name] = (name for name in archive.namelist() if name.endswith("/METADATA"))
        lines = archive.read(name).decode().splitlines()
    return {Requirement(line.partition(": ")[2]) for line in lines if "Requires-Dist" in line}


def students_requirements(built):
    with zipfile.ZipFile(built.bundle) as archive:
        [name] = (name for name in archive.namelist() if name.endswith(".whl"))
        return requirements(archive.read(name))


def brought_by(wanted):
    """Every distribution that these requirements lead to."""
    found, pending = set(), list(wanted)
    while pending:
        requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        if name not in found and (not requirement.marker or requirement.marker.evaluate()):
            found.add(name)
            pending += map(Requirement, metadata.requires(name) or ())
    return found


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(ROOT / "tests/example/stats", tmp_path_factory.mktemp("out"))


def test_a_student_installs_at_most_twenty_packages_and_colab_keeps_its_own(built):
    wanted = students_requirements(built)
    assert len(brought_by(wanted) | {"fairmark"}) <= 20
    assert {r.name for r in wanted if r.name not in COLAB} == {"msgspec"}
    assert all(COLAB[r.name] in r.specifier for r in wanted if r.name in COLAB)


def test_matplotlib_comes_with_an_assignment_that_draws(tmp_path):
    new(tmp_path / "words")
    assert Requirement("matplotlib") in students_requirements(
        build(tmp_path / "words", tmp_path / "o")
    )


def test_a_graders_wheel_requires_all_that_a_clone_does():
    settings = configparser.ConfigParser()
    settings.read(ROOT / "setup.cfg", encoding="utf-8")
    wanted = settings["options"]["install_requires"].strip().splitlines()
    assert requirements(make_wheel()) == set(map(Requirement, wanted))


def test_check_imports_only_what_a_student_has_and_nothing_of_the_staffs(built):
    command = [sys.executable, "-X", "importtime", "-m", "fairmark", "check"]
    done = subprocess.run(command, cwd=built.folder, capture_output=True, encoding="utf-8")
    assert "0 / 2" in done.stdout
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "fairmark.student.checking" in loaded
    unwanted = "cloudpickle fairmark.gradebook jinja2 markdown_it nbformat numpy openpyxl rich yaml"
    assert loaded.isdisjoint([*unwanted.split(), "sqlite3", "zoneinfo"])


def test_building_and_verifying_never_load_nbformat():
    code = "import sys, fairmark; fairmark.build, fairmark.verify; exit('nbformat' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
