"""A question's `forbid` and `require`, read from the student's code. A doubt goes their way."""

import ast
import builtins
import graphlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fairmark.assignment.answers import COMPREHENSIONS, FUNCTIONS, Modules, Use
from fairmark.assignment.model import Assignment, Question
from fairmark.assignment.outline import DEFINITIONS, IMPORTS, bound_names, running_parts

CONSTRUCTS: dict[str, tuple[str, tuple[type[ast.AST], ...]]] = {
    "for": ("a `for` loop", (ast.For, ast.AsyncFor)),
    "while": ("a `while` loop", (ast.While,)),
    "comprehension": ("a comprehension", COMPREHENSIONS),
    "recursion": ("recursion", ()),
}
_BY_STRING = ("getattr", "__import__", "import_module")


class BrokenRule(NamedTuple):
    sentence: str  # Safe for students.
    place: str  # As it was given with the statement.
    line: int  # The line that breaks it or, if something is missing, the answer's first.


def rules_text(question: Question) -> str:
    """The rules as the handout states them, in Markdown."""
    parts = [f"may not use {_listed(question.forbid, 'or')}"] if question.forbid else []
    parts += [f"must use {_listed(question.require, 'and')}"] if question.require else []
    return f"Your answer {', and '.join(parts)}." if parts else ""


def terms(question: Question) -> str:
    """What students must be told of how a question is marked, if anything is unusual."""
    caught = ", ".join(f"`{name}`" for name in question.catches)
    sentences = [
        f"**Rules.** {rules_text(question)}" * bool(question.forbid or question.require),
        f"Your tests in `{question.student_tests}` run on a right version of {caught}, and on "
        "several wrong ones. A test that fails on the right one is dropped, and you earn the share "
        "of the wrong ones on which another test fails." * bool(caught),
        "It earns points only if every test passes." * question.all_or_nothing,
        f"Each test may take {question.seconds or 0:g} s." * bool(question.seconds),
        "This is extra credit." * question.extra,
    ]
    return " ".join(filter(None, sentences))


def _listed(rules: Sequence[str], word: str) -> str:
    *most, last = (CONSTRUCTS[rule][0] if rule in CONSTRUCTS else f"`{rule}`" for rule in rules)
    return f"{', '.join(most)} {word} {last}" if most else last


def broken_rules(
    question: Question, assignment: Assignment, trees: Mapping[str, Sequence[tuple[ast.stmt, str]]]
) -> list[BrokenRule]:
    """`trees` has the top-level statements of each of the student's modules, with their places.

    An answer that is missing or still the stub breaks no rule: its tests say more.
    """
    if not (question.forbid or question.require):
        return []
    answer = _Answer(question, assignment, Modules(trees))
    if all(_is_blank(node) for node, _ in answer.statements):
        return []
    broken = []
    for rule in question.forbid:
        if found := min(answer.sightings(rule, generous=False), default=None):
            sentence = f"This question may not use {_listed([rule], '')}."
            broken.append(BrokenRule(sentence, answer.statements[found[0]][1], found[1]))
    own = {assignment.locate(name)[1] for name in question.names}
    node, place = min(answer.statements, key=lambda each: own.isdisjoint(bound_names(each[0])))
    for rule in question.require:
        if not any(answer.sightings(rule, generous=True)):
            sentence = f"This question must use {_listed([rule], '')}, and your answer doesn't."
            broken.append(BrokenRule(sentence, place, node.lineno))
    return broken


def _is_blank(node: ast.AST) -> bool:
    if isinstance(node, DEFINITIONS):
        return all(map(_is_blank, node.body))
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return node.value is None or getattr(node.value, "value", None) is ...
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, (ast.Raise, ast.Pass, *IMPORTS))


class _Answer:
    def __init__(self, question: Question, assignment: Assignment, modules: Modules[str]) -> None:
        names = [*assignment.owners, *assignment.provided]
        self._found = modules.answer(question, assignment.module, names)
        self.statements = [modules.trees[module][index] for module, index in self._found]
        self._uses = [list(modules.uses(*statement)) for statement in self._found]
        self._assigned = {assignment.locate(name) for name in names}
        self._members = {name for node, _ in self.statements for name in _members(node)}

    def sightings(self, rule: str, generous: bool) -> Iterator[tuple[int, int]]:
        """The statement's number and the line of each use. If `generous`, the doubtful ones too."""
        if rule == "recursion":
            yield from self._recursion(generous)
            return
        wanted = rule.split(".")
        if len(wanted) == 2 and isinstance(getattr(builtins, wanted[0], None), type):
            del wanted[0]  # Nothing in the code says that `words.sort` is `list.sort`.
        for number, (statement, _) in enumerate(self.statements):
            if rule in CONSTRUCTS:
                nodes = (n for n in ast.walk(statement) if isinstance(n, CONSTRUCTS[rule][1]))
                yield from ((number, node.lineno) for node in nodes)  # type: ignore[attr-defined]
                continue
            for line, words in self._words(statement, self._uses[number], generous):
                if f".{'.'.join(wanted)}." in f".{'.'.join(words)}.":
                    yield number, line

    def _words(
        self, statement: ast.stmt, uses: list[Use], generous: bool
    ) -> Iterator[tuple[int, Sequence[str]]]:
        """The names, methods and modules in a statement that are not the student's own."""
        for use in uses:
            if use.home is None:
                yield use.node.lineno, use.path
            elif (use.home, use.path[0]) in self._assigned:
                yield use.node.lineno, f"{use.home}.{use.path[0]}".split(".")
        helpers = {use.node for use in uses if isinstance(use.home, str) and len(use.path) == 1}
        for node in ast.walk(statement):
            if isinstance(node, ast.Attribute) and node not in helpers:
                if generous or node.attr not in self._members:
                    yield node.end_lineno or node.lineno, [node.attr]
            elif isinstance(node, ast.Call) and _called(node) in _BY_STRING:
                texts = (arg.value for arg in node.args[:2] if isinstance(arg, ast.Constant))
                yield from ((node.lineno, str(text).split(".")) for text in texts)

    def _recursion(self, generous: bool) -> Iterator[tuple[int, int]]:
        """A call that closes a circle. `left.size()` may be this `size` or another class's."""
        defined: dict[tuple[object, str], ast.AST] = {}
        methods: dict[str, list[ast.AST]] = {}
        for (module, _), (statement, _) in zip(self._found, self.statements, strict=True):
            defined |= {(module, name): function for name, function in _functions([statement])}
            for scope in (node for node in ast.walk(statement) if isinstance(node, DEFINITIONS)):
                for name, function in _functions(scope.body):
                    defined[scope, name] = function
                    if isinstance(scope, ast.ClassDef):
                        methods.setdefault(name, []).append(function)
        classes = {function: scope for (scope, _), function in defined.items()}
        calls: dict[object, dict[object, tuple[int, int]]] = {}
        for number, uses in enumerate(self._uses):
            for use in uses:
                callees: list[object] = [defined.get((use.home, use.path[0]))] * (
                    len(use.path) == 1
                )
                if use.path[:-1] in (("self",), ("cls",)) and use.function in classes:
                    callees.append(defined.get((classes[use.function], use.path[-1])))
                for callee in filter(None, callees):
                    calls.setdefault(use.function, {})[callee] = number, use.node.lineno
        for number, (statement, _) in enumerate(self.statements):
            for function in (node for node in ast.walk(statement) if isinstance(node, FUNCTIONS)):
                body = function.body if isinstance(function.body, list) else [function.body]
                for node in (part for each in body for part in running_parts(each)):
                    callees = [node] * isinstance(node, ast.Lambda)
                    if generous and isinstance(node, ast.Call):
                        callees += _methods_called(node, methods)
                    for callee in callees:
                        calls.setdefault(function, {})[callee] = number, function.lineno
        try:
            graphlib.TopologicalSorter(calls).prepare()
        except graphlib.CycleError as error:
            callee, caller, *_ = error.args[1]
            yield calls[caller][callee]


def _called(call: ast.Call) -> str:
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")


def _methods_called(call: ast.Call, methods: Mapping[str, list[ast.AST]]) -> list[ast.AST]:
    """Those that it could be, such as `__len__` for `len(rest)`."""
    if not isinstance(call.func, ast.Attribute):
        return methods.get(f"__{_called(call)}__", [])
    is_super = isinstance(call.func.value, ast.Call) and _called(call.func.value) == "super"
    return [] if is_super else methods.get(call.func.attr, [])


def _functions(body: Sequence[ast.stmt]) -> Iterator[tuple[str, ast.AST]]:
    for node in (part for statement in body for part in running_parts(statement)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.name, node
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
            yield from ((name, node.value) for name in bound_names(node))


def _members(statement: ast.stmt) -> Iterator[str]:
    """The attributes and methods that a statement defines."""
    for node in ast.walk(statement):
        if isinstance(node, ast.ClassDef):
            yield from (name for member in node.body for name in bound_names(member))
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield node.attr
