"""Files on disk and in zips. Nothing is ever unpacked to disk, and no link is followed."""

import errno
import io
import os
import re
import stat
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO

from msgspec import Struct, structs

from fairmark.errors import FairmarkError

MIB = 2**20
MAX_FILE = 200 * MIB
MAX_ZIP_ENTRIES = 200_000

_CLUTTER = {"__MACOSX", "__pycache__", "site-packages", "node_modules", "Thumbs.db", "desktop.ini"}
_MARKERS = {"pyvenv.cfg": "a virtual environment", "gradebook.sqlite": "a folder of results"}
# zipfile reports damage as any of these.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, RuntimeError)


class File(Struct, frozen=True, eq=False):
    """A file, or a whole folder of clutter."""

    name: str  # Its path within the submission, with forward slashes.
    origin: str  # Where it lies, for staff.
    size: int = 0
    source: "str | bytes | tuple[File, zipfile.ZipInfo]" = ""  # A path, the content, or a zip's.
    clutter: str = ""  # Why it is never read.
    ours: bool = False  # If it lies in a zip, that is the class's and not the student's.

    @classmethod
    def of(cls, name: str, data: bytes) -> "File":
        """An upload that is in memory."""
        return cls(name, name, len(data), data, _clutter(name.rpartition("/")[2]))

    @property
    def base(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def is_zip(self) -> bool:
        return self.name.lower().endswith(".zip") and not self.clutter

    def named(self, name: str) -> "File":
        return structs.replace(self, name=name)

    def read(self) -> bytes:
        """Raises FairmarkError, in words that are safe for the student."""
        if self.size > MAX_FILE:
            raise FairmarkError(f"{self.name}: it is over the limit of {MAX_FILE // MIB} MiB.")
        with self.open() as stream:
            return stream.read(self.size + 1)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """A failure that is ours, and not the student's, is an OSError."""
        if isinstance(source := self.source, str | bytes):
            with (
                Path(source).open("rb") if isinstance(source, str) else io.BytesIO(source) as stream
            ):
                yield stream
            return
        archive, entry = source
        try:
            if entry.flag_bits & 1:
                raise FairmarkError(f"{self.name}: it is locked with a password.")
            # zipfile puts no bound on what the other methods expand to.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise FairmarkError(f"{self.name}: its zip must use the ordinary Deflate method.")
            damaged = f"{self.name}: its zip is damaged."
            with _unless_damaged(damaged), _open(archive).open(entry) as stream:
                yield stream
        except FairmarkError as error:
            if not self.ours:
                raise
            cause = f"{error} Download it again, or unpack it and give the folder"
            raise OSError(errno.EIO, cause, archive.origin) from None


@contextmanager
def _unless_damaged(message: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        # Damage can make zipfile seek before the start. Any other OSError is the machine's.
        if isinstance(error, OSError) and error.errno != errno.EINVAL:
            raise
        raise FairmarkError(message) from None


class Item(Struct, frozen=True, eq=False):
    """One file or folder at the top of a listing. A folder's files are named from inside it."""

    name: str
    origin: str
    files: list[File]
    folder: bool


def item_at(path: Path) -> Item:
    name, origin = _printable(Path(os.path.abspath(path)).name), _printable(str(path))
    if path.is_dir():
        return Item(name, origin, list(_walk(str(path), origin)), True)
    if not path.is_file():
        raise FairmarkError(f"{path}: there is no such file or folder.")
    return Item(name, origin, [File(name, origin, path.stat().st_size, str(path))], False)


def items(files: Iterable[File]) -> list[Item]:
    found: dict[tuple[str, str], Item] = {}
    for file in files:
        top, slash, rest = file.name.partition("/")
        if (top, slash) not in found:
            found[top, slash] = Item(top, file.origin.removesuffix(slash + rest), [], bool(slash))
        found[top, slash].files.append(file.named(rest) if slash else file)
    return list(found.values())


def _printable(name: str) -> str:
    """A name on disk may be any bytes, which JSON and SQLite would refuse."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def _clutter(name: str) -> str:
    hidden = name in _CLUTTER or name.startswith((".", "~$"))
    return "hidden, or made by a tool" if hidden else ""


def _walk(root: str, origin: str) -> Iterator[File]:
    pending = [("", root)]
    while pending:
        folder, path = pending.pop()
        with os.scandir(path) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
        markers = [_MARKERS[entry.name] for entry in entries if entry.name in _MARKERS]
        if folder and (markers or not entries):
            name = folder[:-1] if markers else folder
            yield File(name, f"{origin}/{name}", clutter=[*markers, "an empty folder"][0])
            continue
        for entry in entries:
            name = folder + _printable(entry.name)
            status = entry.stat(follow_symlinks=False)
            clutter = _clutter(entry.name)
            if stat.S_ISDIR(status.st_mode) and not clutter:
                pending.append((name + "/", entry.path))
                continue
            if not clutter and not stat.S_ISREG(status.st_mode):
                clutter = "a symbolic link" if entry.is_symlink() else "not an ordinary file"
            yield File(name, f"{origin}/{name}", status.st_size, entry.path, clutter)


def unzip(archive: File) -> list[File]:
    """What a zip lists, with each folder of clutter as one record."""
    with _unless_damaged(f"{archive.name}: this zip is damaged, or is no zip."):
        entries = [(_zip_name(entry), entry) for entry in _open(archive).infolist()]
    places = (name.rpartition("/") for name, _ in entries)
    marked = {folder: _MARKERS[base] for folder, _, base in places if folder and base in _MARKERS}
    files: list[File] = []
    seen: Counter[str] = Counter()
    for name, entry in entries:
        if name.endswith("/") or not name:
            continue
        name, clutter = _zip_clutter(name, marked)
        if stat.S_ISLNK(entry.external_attr >> 16):
            clutter = clutter or "a symbolic link"
        seen[name] += 1
        if seen[name] > 1:  # A zip may hold one name twice, for two students' files.
            if clutter:
                continue
            stem, suffix = os.path.splitext(name)
            name = f"{stem} ({seen[name]}){suffix}"
        origin = f"{archive.origin}/{name}"
        files.append(File(name, origin, entry.file_size, (archive, entry), clutter))
    return files


def _zip_name(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & 0x800 and not name.isascii():
        with suppress(UnicodeError):  # macOS writes UTF-8 without setting the flag for it.
            name = name.encode("cp437").decode("utf-8")
    return re.sub(r"(?<![^/])\./", "", name.replace("\\", "/"))


def _zip_clutter(name: str, marked: dict[str, str]) -> tuple[str, str]:
    """The part of a path that is clutter, and why; else all of it, and no reason."""
    parts = name.split("/")
    if ".." in parts or "" in parts or re.match("[A-Za-z]:/", name) or len(name) > 1000:
        return name[:1000].replace("/", "\\"), "an unsafe path"
    for depth, part in enumerate(parts, 1):
        if reason := _clutter(part) or (marked and marked.get("/".join(parts[:depth]))):
            return "/".join(parts[:depth]), reason
    return name, ""


def _open(archive: File) -> zipfile.ZipFile:
    # Only the last few stay open, so that 10,000 zips take neither descriptors nor memory.
    return _on_disk(archive) if isinstance(archive.source, str) else _in_memory(archive)


@lru_cache(maxsize=16)
def _on_disk(archive: File) -> zipfile.ZipFile:
    return zipfile.ZipFile(str(archive.source))


@lru_cache(maxsize=4)
def _in_memory(archive: File) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(check_entries(archive)))


def check_entries(archive: File) -> bytes:
    """A student's zip, unless merely listing it would take too much memory."""
    data = archive.read()
    if data.count(b"PK\1\2") > MAX_ZIP_ENTRIES:
        raise FairmarkError(f"{archive.name}: it holds more than {MAX_ZIP_ENTRIES:,} files.")
    return data


def close_zips() -> None:
    _on_disk.cache_clear()
    _in_memory.cache_clear()
