"""Putting a program together from the chosen files and the student's modules that they import."""

from collections.abc import Sequence

from msgspec.structs import replace

from fairmark.assignment.model import module_name
from fairmark.errors import FairmarkError
from fairmark.intake import names
from fairmark.intake.contents import Document
from fairmark.intake.documents import imported_siblings, read_source
from fairmark.intake.files import File
from fairmark.intake.records import Wanted, WantedFile
from fairmark.records import Cell, Program


def assemble(
    chosen: dict[WantedFile, Document], files: Sequence[File], wanted: Wanted
) -> tuple[Program, dict[File, list[str]]]:
    """The program, and the files of the modules that it imports, each with its versions' texts."""
    first, *rest = wanted.files
    scripts = _modules(chosen, files)
    used: dict[File, list[str]] = {}
    # Imported by their paths, the project's files can import relative to those.
    project = {part.path: "" for part in wanted.files if rest}
    project |= {part.path: _source(d) for part, d in chosen.items() if rest}

    def beside(path: str) -> str | None:
        if path in project:
            return project[path]
        try:
            texts = [read_source(file.name, file.read()) for file in scripts.get(path, ())[:2]]
        except FairmarkError:
            return None  # The notes already give the cause.
        if texts:
            used[scripts[path][0]] = texts
        return texts[0] if texts else None

    cells = [cell for document in chosen.values() for cell in document.cells]
    cells += [Cell(f"import {module_name(path)}") for path in project]
    found = imported_siblings(cells, beside) if scripts else {}
    ours = {module_name(path) for path in (*project, *wanted.given)}
    packages = {name[:end] for name in ours for end, dot in enumerate(name) if dot == "."}
    siblings = {n: s for n, s in found.items() if n not in ours and (s or n not in packages)}
    programs = {part: Program(d.file.base, d.cells) for part, d in chosen.items()}
    others = {part.path: programs[part] for part in rest if part in programs}
    main = programs.get(first) or Program(first.path, ())
    return replace(main, siblings=siblings, others=others), used


def _modules(chosen: dict[WantedFile, Document], files: Sequence[File]) -> dict[str, list[File]]:
    """The scripts that the work could import, by their path from it, the likeliest first."""
    graded = {document.file for document in chosen.values()}
    roots = {
        d.file.name.removesuffix(d.file.base).removesuffix(part.path[: part.path.rfind("/") + 1])
        for part, d in chosen.items()
    }
    scripts = [f for f in files if names.is_code(f.name) and ".py" in f.base.lower()]
    scripts = [f for f in scripts if f not in graded and not names.is_handout(f.base)]
    # Canvas adds -1 to a name that it has seen, but Python would never import "helper (1).py".
    scripts.sort(key=lambda file: ("(" in file.base, -names.copy_number(file.base)))
    found: dict[str, list[File]] = {}
    for root in sorted(roots):
        for file in (file for file in scripts if file.name.startswith(root)):
            path = f"{names.original(names.stem(file.name.removeprefix(root)))}.py"
            found.setdefault(path, []).append(file)
    return found


def _source(document: Document) -> str:
    return "\n".join(cell.source for cell in document.cells)


def code_size(program: Program) -> int:
    texts = [*(cell.source for cell in program.cells), *program.siblings.values()]
    return sum(len(text.encode()) for text in texts) + sum(map(code_size, program.others.values()))
