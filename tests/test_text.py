import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairmark import FairmarkError
from fairmark.text import decode

ROSTER = "id,name\n1,Raë Fügä-Deçdübä\n2,José Li\n3,Muñoz\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(encoding):
    assert decode(ROSTER.replace("\n", "\r\n").encode(encoding), "roster.csv") == ROSTER


@pytest.mark.parametrize(
    ("encoding", "word"), [("latin-1", "café"), ("koi8-r", "привет"), ("gbk", "你好")]
)
def test_a_script_is_read_in_the_encoding_that_it_declares(encoding, word):
    script = f"# coding: {encoding}\nword = {word!r}\n"
    assert decode(script.encode(encoding), "hw.py") == script


@pytest.mark.parametrize(
    ("encoding", "comment"),
    [
        ("cp1251", "Иванов Иван"),
        ("gbk", "计算平均值"),
        ("cp932", "平均を計算する"),
        ("cp1252", "µ ± 2°"),
    ],
)
def test_one_comment_in_a_long_script_is_enough_to_tell_its_encoding(encoding, comment):
    script = "def mean(values):\n    return sum(values) / len(values)\n" * 20 + f"# {comment}\n"
    assert decode(script.encode(encoding), "hw.py") == script


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_stray_nul_is_dropped(encoding):
    assert decode(ROSTER.replace("Li", "L\0i").encode(encoding), "roster.csv") == ROSTER


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"])))
def test_valid_utf_8_is_never_taken_for_anything_else(text):
    assert decode(f"name\n{text}\n".encode(), "roster.csv") == f"name\n{text}\n"


def test_other_bytes_are_refused_by_name():
    with pytest.raises(FairmarkError, match=r"photo\.py: this is not a text file"):
        decode(bytes(range(256)) * 4, "photo.py")
