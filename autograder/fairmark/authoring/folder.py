"""Telling a handout from its source, and putting it on disk without losing anyone's edits."""

import contextlib
import tempfile
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from fairmark.assignment import Assignment, load_assignment
from fairmark.assignment.files import is_clutter
from fairmark.errors import FairmarkError
from fairmark.student.manifest import (
    MANIFEST_FILE,
    Manifest,
    digest,
    encode_manifest,
)


def load_solution(source: Path) -> Assignment:
    if (source / MANIFEST_FILE).exists():
        raise FairmarkError(f"{source}: this is a handout. Give the folder with the solution.")
    return load_assignment(source)


def with_manifest(files: Mapping[str, bytes], manifest: Manifest) -> dict[str, bytes]:
    digests = {name: digest(content) for name, content in files.items()}
    digests[MANIFEST_FILE] = digest(encode_manifest(replace(manifest, files=digests)))
    return {**files, MANIFEST_FILE: encode_manifest(replace(manifest, files=digests))}


def read_folder(folder: Path) -> dict[str, bytes]:
    """What is there now, apart from the caches that Python, Jupyter and git leave."""
    found = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    return {
        name.as_posix(): path.read_bytes()
        for name, path in sorted(found.items())
        if name == Path(MANIFEST_FILE) or not is_clutter(name)
    }


def as_built(present: Mapping[str, bytes]) -> dict[str, bool]:
    """For each file of the last build that is still there, whether it is untouched."""
    if MANIFEST_FILE not in present:
        return {}
    try:
        # Not as a Manifest, whose fields may have changed since that build.
        manifest = msgspec.json.decode(present[MANIFEST_FILE])
        built = dict(manifest["files"])
        del manifest["files"][MANIFEST_FILE]
    except (ValueError, LookupError, TypeError):
        return {MANIFEST_FILE: False}
    present = {**present, MANIFEST_FILE: encode_manifest(manifest)}
    return {name: digest(present[name]) == built[name] for name in built if name in present}


def write_files(root: Path, changes: Mapping[Path, bytes | None]) -> None:
    """Write files under `root`, or delete those given None. A full disk changes none of them."""
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root, prefix=".fairmark-") as staging:
        staged = {}
        for index, (path, content) in enumerate(changes.items()):
            if path.is_dir():
                raise FairmarkError(f"{path}: a folder is in the way of this file. Move it.")
            if content is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                staged[path] = Path(staging, str(index))
                staged[path].write_bytes(content)
        for path in changes.keys() - staged.keys():
            path.unlink()
        for path, new in staged.items():
            try:
                new.replace(path)
            except OSError as error:
                raise FairmarkError(f"{path}: {error.strerror}. Free it and build again.") from None
        for path in changes.keys() - staged.keys():
            with contextlib.suppress(OSError):
                path.parent.rmdir()
