"""Every file of a handout, in memory."""

import json
import re
from contextlib import nullcontext
from fractions import Fraction
from pathlib import Path
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from fairmark.assignment import Assignment
from fairmark.assignment.settings import SETTINGS_FILE, read_settings
from fairmark.assignment.written import load_written
from fairmark.authoring.bundle import wheel_name
from fairmark.authoring.folder import with_manifest
from fairmark.authoring.notebook import make_notebook, notebook_text
from fairmark.authoring.scan import scan
from fairmark.authoring.scripts import shipped_scripts
from fairmark.authoring.stub import Code
from fairmark.authoring.text import ANSWERS_FILE, answers_sheet, handout_readme, read_sections
from fairmark.engine import Baseline, Engine
from fairmark.engine.baseline import DEFAULT_SECONDS
from fairmark.errors import FairmarkError
from fairmark.student.manifest import MANIFEST_FILE, Manifest

_IMAGE = re.compile(
    r"""(?:!\[[^\]]*\]\(|<img [^>]*src=")([^\s:)"]+\.(?:png|jpe?g|gif|svg))""", re.I
)


def make_handout(
    assignment: Assignment, stub: Code, engine: Engine | None = None
) -> dict[str, bytes]:
    """From each path in the handout to its content. It runs the reference and the mistakes,
    on `engine` if one is running already."""
    written = load_written(assignment)
    readme = handout_readme(assignment, read_sections(assignment), written, wheel_name())
    texts = {
        "README.md": readme,
        SETTINGS_FILE: settings_text(assignment),
        f"{assignment.module}.py": stub.text,
        **shipped_scripts(assignment, stub),
        f"{assignment.module}.ipynb": notebook_text(make_notebook(assignment)),
    }
    if written:
        texts[ANSWERS_FILE] = answers_sheet(assignment, written)
    files = {name: text.encode() for name, text in texts.items()}
    files |= {f"data/{name}": path.read_bytes() for name, path in assignment.data.items()}
    for name in sorted({unquote(link).removeprefix("./") for link in _IMAGE.findall(readme)}):
        if name not in files:
            files[name] = _image(assignment.folder, name)
    scan(assignment, stub, files)
    with nullcontext(engine) if engine else Engine(assignment, sandbox=False) as running:
        files = with_manifest(files, _manifest(running, stub))
    scan(assignment, stub, {MANIFEST_FILE: files[MANIFEST_FILE]})  # It has the hints.
    return files


def _manifest(engine: Engine, stub: Code) -> Manifest:
    assignment, tests = engine.assignment, engine.tests
    baseline = _untimed(engine.public_baseline(), assignment)
    hidden = {}
    for name, question in assignment.questions.items():
        if weights := [(Fraction(t.weight), t.public) for t in tests if t.question == name]:
            unseen = sum(weight for weight, public in weights if not public)
            hidden[name] = str(question.points * unseen / (sum(w for w, _ in weights) or 1))
    return Manifest(stub.text, hidden, msgspec.to_builtins(baseline))


def _untimed(baseline: Baseline, assignment: Assignment) -> Baseline:
    """The baseline without the limits that come from measured times, which differ on every run."""
    for step, expected in baseline.expected.items():
        if not assignment.limits.seconds and expected.seconds > 8 * DEFAULT_SECONDS:
            raise FairmarkError(
                f"{assignment.folder}: the reference takes seconds over {step}, and `check` would "
                f"allow students only {DEFAULT_SECONDS:g}. Set `seconds` under [limits]."
            )
    untimed = {s: replace(e, seconds=DEFAULT_SECONDS) for s, e in baseline.expected.items()}
    return replace(baseline, expected=untimed)


def _image(folder: Path, name: str) -> bytes:
    path = folder / name
    if not path.is_file() or ".." in Path(name).parts or Path(name).anchor:
        raise FairmarkError(
            f'{folder}: the text shows the image "{name}", which is not in this folder. '
            "Put it here, and link to it as from README.md."
        )
    return path.read_bytes()


def settings_text(assignment: Assignment) -> str:
    """The settings with every default spelt out, and none of the author's comments."""
    points = read_settings(assignment.folder / SETTINGS_FILE).questions
    text = "# Written by `fairmark build`. Grading uses the staff's copy.\n" + _keys(
        title=assignment.title,
        module=assignment.module,
        data=["data"] if assignment.data else None,
        provided=assignment.provided,
        packages=assignment.packages,
    )
    text += "\n[limits]\n" + _keys(**msgspec.structs.asdict(assignment.limits))
    for name, question in assignment.questions.items():
        key = name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _value(name)
        text += f"\n[questions.{key}]\npoints = {points[name].points:f}\n"
        text += _keys(
            functions=question.functions, uses=question.uses, manual=question.manual or None
        )
    return text


def _keys(**values: object) -> str:
    return "".join(f"{key} = {_value(v)}\n" for key, v in values.items() if v is not None)


def _value(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # For these types, JSON is TOML.
