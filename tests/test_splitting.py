import ast

from hypothesis import given, settings
from hypothesis import strategies as st

from fairmark import splitting
from fairmark.splitting import statements, without_cell_magic

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

WHOLE = [
    'def a{}(x):\n    """Words\nat the margin.\n\ndef fake():\n"""\n    return x',
    "@decorator\n@other(1,\n2)\ndef b{}():\n    pass",
    "TABLE{} = [\n1,\n2,\n]",
    "try:\n    c{} = 1\nexcept Exception:\n    pass\nelse:\n    pass",
    "class D{}:\n    x = (1\n         % 2)\n\n# comment\n    y = 2",
    "e{} = 1 + \\\n2",
]
BROKEN = [
    "def broken(:\n    pass",
    "def broken():\n    x = (1,\n    return x",
    "def broken():\n    x = 1\n  y = 2",
    "def broken():\n\tx = 1\n        y = 2",
    "def broken():",
    "print 'old'",
    "x = 'never closed",
    "x = [1, 2",
    "This is my homework, and it's done.",
    "<<<<<<< HEAD",
    "x = 1)",
    "nul = \0",
]


@seeded
@given(st.lists(st.sampled_from(WHOLE + BROKEN), max_size=12))
def test_whole_statements_survive_any_broken_neighbours(parts):
    texts = [part.replace("{}", str(n)) for n, part in enumerate(parts)]
    found, errors = statements("\n".join(texts))
    whole = [
        ast.dump(ast.parse(text).body[0])
        for text, p in zip(texts, parts, strict=True)
        if p in WHOLE
    ]
    assert [dump for dump in map(ast.dump, found) if dump in whole] == whole
    assert bool(errors) == any(part in BROKEN for part in parts)


@seeded
@given(
    st.lists(st.sampled_from([*"ab(['\"\\#@%!:=? \t\n\n\n\f\0", "def ", "'''", "if "])).map("".join)
)
def test_any_text_is_split_without_failing(text):
    found, errors = statements(text)
    lines = text.count("\n") + 1
    assert all(1 <= node.lineno <= lines for node in found)
    assert all(1 <= error.line <= lines + 1 for error in errors)


def test_line_numbers_are_the_files_own():
    found, [error] = statements("x = 1\n" * 100 + "def f():\nreturn 1\n")
    assert (error.line, found[-1].lineno) == (102, 102)
    assert error.message.endswith("on line 101")


def test_a_definition_is_found_after_pages_of_prose():
    found, errors = statements("This isn't Python at all.\n" * 20_000 + "def f():\n    pass")
    assert ([node.name for node in found], len(errors)) == (["f"], 50)


def test_any_number_of_cell_magics_may_be_stacked():
    assert without_cell_magic("%%time\n %%capture out\n" * 999 + "x") == "\n" * 1998 + "x"
    assert without_cell_magic("%%time\n%%timer\nx") == ""


def test_a_thousand_commands_cost_few_parses(monkeypatch):
    parses, parse = [], splitting.syntax_tree
    monkeypatch.setattr(splitting, "syntax_tree", lambda text: parses.append(1) or parse(text))
    source = "def f():\n" + "    !ls\n" * 1000 + "    x = " + "%time " * 1000 + "1"
    [function], errors = statements(source)
    assert (ast.unparse(function.body[-1]), errors) == ("x = 1", [])
    assert len(parses) < 30
