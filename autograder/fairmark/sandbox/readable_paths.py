"""Works out which packages a worker may import, and so which files it may read."""

import contextlib
import csv
import importlib.util
import mimetypes
import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from fairmark.sandbox.interpreter import search_path

_SYSTEM = """
/lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /nix/store /etc/ld.so.cache /etc/localtime
/usr/share/zoneinfo /usr/share/fonts /usr/share/matplotlib /sys/devices/system/cpu
/sys/devices/system/node /sys/kernel/mm/transparent_hugepage /etc/timezone /etc/os-release
/proc/cpuinfo /proc/meminfo /proc/stat /proc/loadavg /proc/uptime /proc/version
/etc/matplotlibrc /dev/zero /dev/random /dev/urandom
"""
_CORPORA = os.path.expanduser("~"), sys.prefix, "/usr/share", "/usr/local/share"
_CGROUP_LIMITS = "cpu.max memory.max cpu.cfs_quota_us cpu.cfs_period_us memory.limit_in_bytes"
_EXTRA = re.compile(r"""extra == ['"](.+?)['"]""")
_FOR_DEVELOPERS = re.compile("test|dev|doc|lint|typ|bench|example|build|maint|install|^all$")
_IMPORT = re.compile(rb"(?m)^ {0,4}(?:from|import) (\w+)")


class Packages(NamedTuple):
    """Some packages with all that they require."""

    names: set[str]  # As they are imported.
    paths: set[Path]
    versions: dict[str, str]


def is_installed(name: str) -> bool:
    return name.isidentifier() and name != "__main__" and importlib.util.find_spec(name) is not None


def with_requirements(names: Iterable[str], *, optional: bool = False) -> Packages:
    """With `optional`, also what these packages use if it is installed, as pandas does scipy."""
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    found = Packages(set(), set(), {})
    pending: list[tuple[str, bool]] = []

    def add(packages: Iterable[str], optional: bool) -> None:
        for package in set(filter(is_installed, packages)) - found.names:
            found.names.add(package)
            pending.extend((name, optional) for name in _distributions_of(package))

    add(names, optional)
    for name, wide in pending:
        name = canonicalize_name(name)
        if name in found.versions or not (distribution := _distribution(name)):
            continue
        about = distribution.metadata
        found.versions[name] = about["Version"]
        record = csv.reader((distribution.read_text("RECORD") or "").splitlines())
        entries = {row[0].partition("/")[0] for row in record if row} - {"..", "__pycache__"}
        found.paths.update(Path(str(distribution.locate_file(entry))) for entry in entries)
        declared = (distribution.read_text("top_level.txt") or "").split()
        stems = {entry.partition(".")[0] for entry in [*entries, *declared, name.replace("-", "_")]}
        found.names.update(own := set(filter(is_installed, stems)))
        if not entries:  # Debian keeps a package's requirements to itself.
            found.paths.add(Path(str(getattr(distribution, "_path", os.devnull))))
            add(_imported_by(own) - sys.stdlib_module_names, False)
        for line in about.get_all("Requires-Dist") or ():
            extra = _EXTRA.search(line)
            if not extra or (wide and not _FOR_DEVELOPERS.search(extra[1])):
                requirement = Requirement(line)
                marker = requirement.marker
                if not marker or marker.evaluate({"extra": extra[1] if extra else ""}):
                    pending.append((requirement.name, False))
    found.paths.update(place for package in found.names for place in _places(package))
    return found


def _places(package: str) -> list[Path]:
    spec = importlib.util.find_spec(package)
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [Path(place) for place in places if place]


def _imported_by(packages: Iterable[str]) -> set[str]:
    places = [place for package in packages for place in _places(package)]
    files = (file for place in places for file in (place, *place.rglob("*.py")))
    kept = (file for file in files if file.suffix == ".py" and "test" not in file.parent.name)
    return {name.decode() for file in kept for name in _IMPORT.findall(file.read_bytes())}


def versions_of(distributions: Iterable[str]) -> dict[str, str]:
    return {name: found.version for name in distributions if (found := _distribution(name))}


def _distribution(name: str) -> metadata.Distribution | None:
    return next(iter(metadata.distributions(name=name)), None)


def _distributions_of(package: str) -> list[str]:
    # The full map reads every installed package, so try the usual case first.
    if _distribution(package):
        return [package]
    return metadata.packages_distributions().get(package, [])


def readable_paths(wanted: Iterable[Path], secret: Iterable[Path]) -> list[str]:
    """These paths, without the secrets and without other packages that lie inside them."""
    others = {
        folder.resolve()
        for root in ("/usr/lib", "/usr/lib64", "/usr/local/lib", f"{sys.base_prefix}/lib")
        for folder in Path(root).glob("python*/*-packages")
    }
    hidden = {path.resolve() for path in (*secret, *others, *map(Path, site.getsitepackages()))}
    resolved = {os.path.realpath(root) for root in wanted if os.path.exists(root)}
    return sorted({path for root in resolved for path in _without(root, {*map(str, hidden)})})


def system_paths() -> list[Path]:
    """What Python and its libraries read of the machine."""
    standard = sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", f"{sys.prefix}/pyvenv.cfg"
    zones = (sysconfig.get_config_var("TZPATH") or "").split(os.pathsep)
    corpora = [f"{root}/nltk_data" for root in _CORPORA] + os.getenv("NLTK_DATA", "").split(":")
    limits = [folder / name for folder in own_cgroups() for name in _CGROUP_LIMITS.split()]
    named = [*standard, *_SYSTEM.split(), *mimetypes.knownfiles, *zones, *corpora]
    return [*(Path(str(path)) for path in named if path), *limits, Path(__file__).parents[1]]


def listable_folders(secret: Iterable[Path]) -> list[str]:
    secrets = {path.resolve() for path in secret}
    folders = {Path(entry).resolve() for entry in (*search_path(), "/proc") if os.path.isdir(entry)}
    return [str(f) for f in folders if not any(s.is_relative_to(f) for s in secrets)]


def executable_files() -> list[str]:
    """This Python, the loader that starts it, and the shell that a test may start it with."""
    mapped = Path("/proc/self/maps").read_text("utf-8", "replace").split()
    loaders = {word for word in mapped if os.path.basename(word).startswith(("ld-", "ld.so"))}
    return [*map(os.path.realpath, (sys.executable, "/bin/sh")), *sorted(loaders)]


def own_cgroups() -> list[Path]:
    folders = []
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text(encoding="utf-8").splitlines():
            _, controllers, name = line.split(":", 2)
            own = Path(name.lstrip("/"))
            folders += [Path("/sys/fs/cgroup", controllers, each) for each in (own, *own.parents)]
    return folders


def _without(root: str, hidden: set[str]) -> Iterator[str]:
    """Landlock can only allow, so a folder with a hidden part is allowed piece by piece."""
    inside = {path for path in hidden if f"{path}/".startswith(f"{root}/")}
    if not inside:
        yield root
    elif root not in inside:
        for child in list(os.scandir(root)):
            if not child.is_symlink():
                yield from _without(child.path, inside)
