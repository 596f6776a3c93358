"""Cutting the solution out of a graded function or class, or out of marked lines."""

import ast
import difflib
import io
import re
import tokenize
from collections.abc import Callable, Collection, Mapping

from fairmark.assignment.outline import DEFINITIONS, bound_names
from fairmark.assignment.statements import first_line, last_line, statement_text
from fairmark.errors import FairmarkError
from fairmark.syntax import syntax_tree

BEGIN, END = "BEGIN SOLUTION", "END SOLUTION"
PROVIDED = "# PROVIDED"
HOLE = "raise NotImplementedError"
Function = ast.FunctionDef | ast.AsyncFunctionDef


class Holes:
    """A reference solution's lines, and the ranges that its markers enclose."""

    def __init__(self, source: str, place: Callable[[int], str]) -> None:
        """`place` says where the author finds a line."""
        self.source, self.place = source, place
        self.lines = ["", *source.split("\n")]  # Counted from 1, as `ast` does.
        self.tokens = list(tokenize.generate_tokens(io.StringIO(source).readline))
        self.unused = self._marked()
        self._kept: list[int] = []

    @property
    def scaffolding(self) -> list[str]:
        """Each line that was kept around a hole or above a provided name, with its place."""
        return [f"{self.place(n)}: {self.lines[n]}" for n in self._kept if self.lines[n].strip()]

    def error(self, line: int, message: str) -> FairmarkError:
        return FairmarkError(f"{self.place(line)}: {message}")

    def stub(self, node: Function | ast.ClassDef) -> str:
        """The signature and docstring, then the hole or, in a class, the public members."""
        indent = _indent(self.lines[node.body[0].lineno])
        if indent == _indent(self.lines[node.lineno]):  # The body shares the signature's line.
            indent += "    "
        text, line = self._signature(node)
        documented = ast.get_docstring(node) is not None
        if documented and not self._holes_in(node.lineno, node.body[0].lineno):
            text += f"\n{indent}{statement_text(self.source, node.body[0])}"
            line = last_line(node.body[0])
        if not isinstance(node, ast.ClassDef):
            return f"{text}\n{self._scaffold(node, line + 1) or indent + HOLE}"
        gap = "\n\n" if documented else "\n"
        for member in node.body:
            if self.lines[first_line(member) - 1].strip() == PROVIDED:
                self._kept += range(first_line(member), last_line(member) + 1)
                text += "\n" if text.endswith(":") else "\n\n"
                text, gap = text + indent + statement_text(self.source, member), "\n\n"
            elif not self._is_interface(member):
                continue
            elif isinstance(member, Function | ast.ClassDef):
                text += ("\n" if text.endswith(":") else "\n\n") + self.stub(member)
                gap = "\n\n"
            else:
                text, gap = text + gap + indent + statement_text(self.source, member), "\n"
        return text if documented or "\n" + indent in text else f"{text}\n{indent}pass"

    def header(self, tree: ast.Module) -> str:
        """The opening comments and the docstring, if the first line asks for them to ship."""
        if self.lines[1].strip() != PROVIDED or not tree.body:
            return ""
        first = tree.body[0]
        end = last_line(first) + 1 if ast.get_docstring(tree) else first_line(first)
        self._kept += range(2, end)
        return "\n".join(self.lines[2:end]).strip("\n")

    def whole(self, node: ast.stmt) -> str:
        """A provided statement, with the comment directly above it."""
        comments = {t.start for t in self.tokens if t.type == tokenize.COMMENT}
        first = start = first_line(node)
        while (first - 1, node.col_offset) in comments and self.lines[first - 1] != PROVIDED:
            first -= 1
        if self.lines[first - 1].strip() and _indent(self.lines[first - 1]):
            first = start  # It may be the commented-out end of a solution.
        self._kept += range(first, start)
        return "\n".join([*self.lines[first:start], statement_text(self.source, node)])

    def around(
        self,
        tree: ast.Module,
        wanted: Collection[str],
        replaced: Mapping[range, str],
        written: str = "",
    ) -> str:
        """All the text but its marked parts, and with other text for the `replaced` lines.

        A hole outside any function shows which of the `wanted` names it must define. `written` is
        the text with IPython's commands.
        """
        lines = ["", *written.split("\n")] if written else self.lines
        cuts = {hole: self._filling(tree, hole, wanted) for hole in list(self.unused)}
        self.unused, kept, line = [], [], 1
        for cut, text in sorted({**cuts, **replaced}.items(), key=lambda item: item[0].start):
            kept += [*lines[line : cut.start], text]
            self._kept += range(line, cut.start)
            line = max(line, cut.stop)
        self._kept += range(line, len(lines)) if cuts else ()
        return "\n".join([*kept, *lines[line:]])

    def _filling(self, tree: ast.Module, hole: range, wanted: Collection[str]) -> str:
        nodes = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
        inside = sorted((node for node in nodes if node.lineno in hole), key=first_line)
        for node in inside:
            if last_line(node) not in hole:
                raise self.error(hole.start, f"put # {BEGIN} and # {END} around whole statements.")
        indent = _indent(self.lines[inside[0].lineno if inside else hole.start])
        start = inside[0].lineno if inside else hole.start
        if any(isinstance(n, Function) and n.lineno < start <= last_line(n) for n in nodes):
            return indent + HOLE
        parts = {}
        for node in (node for node in inside if node.col_offset == len(indent)):
            names = [name for name in bound_names(node) if name in wanted]
            if names and isinstance(node, DEFINITIONS):
                parts[node.name] = self.stub(node)
            else:
                parts |= {name: indent + blank(node, name) for name in names}
        return "\n".join(parts.values()) or f"{indent}..."

    def parsed(self, text: str, line: int) -> ast.Module:
        """The tree of what is left of the code at `line`."""
        try:
            return syntax_tree(text)
        except SyntaxError as error:
            raise self.error(
                line,
                f"without its solution this is not valid Python ({error.msg}). "
                f"Put # {BEGIN} and # {END} around whole statements.",
            ) from None

    def _is_interface(self, member: ast.stmt) -> bool:
        if isinstance(member, ast.AnnAssign):  # A dataclass's fields are its signature.
            return not ast.unparse(member.target).startswith("_")
        return isinstance(member, Function | ast.ClassDef) and (
            not member.name.startswith("_")
            or member.name.endswith("__")
            or bool(self._holes_in(member.lineno, last_line(member)))
        )

    def _signature(self, node: Function | ast.ClassDef) -> tuple[str, int]:
        """The text up to the colon, and the colon's line."""
        depth = 0
        for token in self.tokens:
            if token.start[0] >= node.lineno and token.type == tokenize.OP:
                depth += (token.string in "([{") - (token.string in ")]}")
                if token.string == ":" and depth == 0:
                    break
        line, column = token.end
        return "\n".join([*self.lines[first_line(node) : line], self.lines[line][:column]]), line

    def _holes_in(self, first: int, last: int) -> list[range]:
        return [hole for hole in self.unused if first < hole.start < last]

    def _scaffold(self, node: Function, line: int) -> str:
        """The body from `line` on with its marked parts cut out, or nothing if none is marked."""
        kept = []
        for hole in (holes := self._holes_in(node.lineno, last_line(node))):
            code = [
                text for text in self.lines[hole.start : hole.stop] if text.strip()[:1] not in "#"
            ]
            indent = _indent((code or [self.lines[hole.start]])[0])
            if len(indent) <= node.col_offset or any(
                len(_indent(text)) <= node.col_offset
                for text in self.lines[last_line(node) + 1 : hole.stop]
                if text.strip()[:1] not in "#"
            ):
                raise self.error(hole.start, f"# {END} must be in the same function as this.")
            self._kept += range(line, hole.start)
            kept += [*self.lines[line : hole.start], indent + HOLE]
            line = hole.stop
            self.unused.remove(hole)
        if holes:
            self._kept += range(line, last_line(node) + 1)
            kept += self.lines[line : last_line(node) + 1]
        return "\n".join(kept)

    def _marked(self) -> list[range]:
        holes, opened = [], 0
        for token in self.tokens:
            line, words = token.start[0], " ".join(token.string.lstrip("#").split())
            if token.type != tokenize.COMMENT or not resembles_marker(words):
                continue
            if words not in (BEGIN, END) or token.line.strip() != token.string.strip():
                raise self.error(
                    line,
                    f'"{token.string}" is nearly a marker. Write exactly # {BEGIN} or # {END} '
                    "on a line of its own, or reword the comment.",
                )
            if words == BEGIN and opened:
                break
            if words == END and not opened:
                raise self.error(line, f"this # {END} has no # {BEGIN} before it.")
            if words == END:
                holes.append(range(opened, line + 1))
            opened = line if words == BEGIN else 0
        if opened:
            raise self.error(opened, f"this # {BEGIN} has no # {END} after it.")
        return holes


def blank(node: ast.stmt, name: str) -> str:
    """The stub of a variable that this statement sets."""
    annotation = f": {ast.unparse(node.annotation)}" if isinstance(node, ast.AnnAssign) else ""
    return f"{name}{annotation} = ..."


def resembles_marker(comment: str) -> bool:
    words = comment.upper()
    return bool(
        re.match(r"\W*(BEGIN|START|END|STOP)[\W_]*(OF )?SOL(N|UTION)?S?\b", words)
        or re.fullmatch(r"\W*SOLUTION\W*(BEGIN|START|END|STOP)?S?\W*", words)
        or difflib.get_close_matches(words, (BEGIN, END), cutoff=0.85)
    )


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
