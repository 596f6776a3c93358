"""An assignment that can't give fair marks is refused before anyone is graded."""

import pytest

from fairmark import FairmarkError
from grader import engine_for, stats, write

HEAD = "import pytest, stats\n"
MARK = '@pytest.mark.question("mean")\n'


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"test_more.py": "import pytest\nimport nowhere"},
            r"test_more.py, line 2: ModuleNotFound",
        ),
        ({"test_more.py": "\ndef test(:"}, r"test_more.py, line 1: invalid syntax"),
        ({"conftest.py": "1 / 0"}, r"conftest.py, line 1: ZeroDivisionError"),
        ({"test_more.py": HEAD + "stats.mean([])"}, r"test_more.py, line 2: ValueError"),
        (
            {"test_more.py": "def test_it(): pass"},
            r"test_more.py, line 1: test_it has no q.*pytestmark",
        ),
        (
            {"test_more.py": HEAD + MARK.replace("mean", "maen") + "def test(): pass"},
            'you mean "mean"',
        ),
        (
            {"test_more.py": HEAD + MARK.replace('")', '", weight=-1)') + "def test(): pass"},
            "weight -1",
        ),
        ({"test_more.py": "import nowhere"}, "'nowhere'\nIf that is a package, install it"),
        ({"conftest.py": "import secret", "secret.py": ""}, "only what ships"),
        (
            {"test_more.py": HEAD + MARK + "def test(): assert stats.mean([1]) == 2"},
            r"(?s)stats.py: the reference fails test_more.py::test .*mean\(\[1\]\) returned 1.0",
        ),
        (
            {"test_public_2.py": HEAD + MARK + "def test(reference): pass"},
            "public but uses the reference",
        ),
        ({"test_public.py": "", "test_hidden.py": ""}, 'question "mean" has no test'),
        (
            {"stats.py": "mean = variance = read_numbers = abs\n1 / 0"},
            "stats.py, line 2: ZeroDivision",
        ),
        (
            {
                "mistakes.py": "import fairmark\n@fairmark.mistake('men', hint='')\ndef wrong(): pass"
            },
            r'(?s)mistakes.py: wrong is a mistake in "men".*function or class.*Did you mean "mean"',
        ),
    ],
)
def test_it_is_refused_with_file_and_cause(tmp_path, files, message):
    with pytest.raises(FairmarkError, match=message), engine_for(write(stats(tmp_path), files)):
        pass


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "points = 3",
            "pionts = 3",
            r'\[questions.mean\] has an unknown key "pionts". Did you mean "points"',
        ),
        ("memory_mb", "memory", r'\[limits\] has an unknown key "memory"'),
        ("questions.variance", "questions.late_penalty", "the name of a column"),
        ("title", "Title", 'Did you mean "title"'),
        ("points = 3", "points = -3", "points must be a number from 0"),
        ("points = 3", "points = ", "not valid TOML: .*line 11"),
        (
            'uses = ["mean"]',
            'uses = ["maen"]',
            'uses "maen", which is not a question.\nDid you mean "mean"',
        ),
        ("points = 3", 'points = 3\nuses = ["variance"]', "in a circle"),
        (
            "questions.variance",
            "questions.varience",
            'stats.py does not define.\nDid you mean "variance"',
        ),
        ('["read_numbers"]', '["mean"]', '"mean" is in both provided and question'),
        ('data = ["data"]', 'data = ["."]', "holds the solution and the hidden tests"),
        ('data = ["data"]', 'data = ["nowhere"]', "is not a folder"),
        (
            'data = ["data"]',
            'packages = ["no_such_package"]',
            "no_such_package, which is not installed",
        ),
        ('module = "stats"', 'module = "stats.py"', "must be a Python name"),
    ],
)
def test_bad_settings_name_the_key_and_the_way_out(tmp_path, old, new, message):
    path = stats(tmp_path) / "assignment.toml"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(FairmarkError, match=message), engine_for(path.parent):
        pass
