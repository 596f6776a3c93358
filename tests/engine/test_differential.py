"""Our verdicts are plain pytest's, test by test, and the audit contradicts no honest work.

For a longer search, set FAIRMARK_MIXTURES to the number of mixed submissions for each suite.
"""

import os

import pytest

from differential import SUITES, differences, read_suite

MIXTURES = int(os.environ.get("FAIRMARK_MIXTURES", "1"))


@pytest.mark.parametrize("path", sorted(SUITES.glob("*.txt")), ids=lambda path: path.stem)
def test_every_verdict_is_plain_pytests(path, tmp_path):
    found = differences(read_suite(path, MIXTURES), tmp_path)
    assert not found, "\n".join(found)
