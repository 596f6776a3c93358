import pytest

from courses import assignment, table, write_course
from fairmark.cli import main
from fairmark.term.course import load_course
from fairmark.term.database import open_database
from fairmark.term.links import holder_of, start_session


@pytest.fixture
def path(tmp_path):
    return write_course(tmp_path, 'url = "https://Marks.example.edu/"\n' + assignment())


def links(path, *options):
    assert main(["links", str(path), "--out", str(path.with_name("links.csv")), *options]) == 0
    return {student: row["link"] for student, row in table(path.with_name("links.csv")).items()}


def test_links_are_long_and_random_and_stored_only_as_hashes(path):
    made = links(path)
    assert table(path.with_name("links.csv"))["ada"] == {
        "student": "ada",
        "name": "Ada Test",
        "email": "ada@example.edu",
        "link": made["ada"],
    }
    assert path.with_name("links.csv").stat().st_mode & 0o077 == 0
    tokens = [link.removeprefix("https://marks.example.edu/enter#") for link in made.values()]
    assert len(set(tokens)) == 2 and {len(token) for token in tokens} == {43}
    with open_database(load_course(path)) as db:
        tokens.append(start_session(db, tokens[0]))
    stored = b"".join(file.read_bytes() for file in path.with_name("results").iterdir())
    assert b"ada" in stored and not any(token.encode() in stored for token in tokens)


def test_a_second_run_adds_the_newcomer_and_loses_no_link(path):
    first = links(path)
    with path.with_name("roster.csv").open("a") as file:
        file.write("cy,=Cy(),cy@example.edu,\n")
    second = links(path)
    assert second == first | {"cy": second["cy"]}
    assert table(path.with_name("links.csv"))["cy"]["name"] == "'=Cy()"


@pytest.mark.parametrize("option", ["--renew", "--withdraw"])
def test_renewing_or_withdrawing_ends_one_link_and_its_sessions(path, option):
    tokens = {student: link.partition("#")[2] for student, link in links(path).items()}
    with open_database(load_course(path)) as db:
        sessions = {student: start_session(db, token) for student, token in tokens.items()}
        links(path, option, "Ada Test")
        for kind, given in (("links", tokens), ("sessions", sessions)):
            assert [student for student in given if holder_of(db, kind, given[student])] == ["bo"]
    assert ("ada" in links(path)) == (option == "--renew")


def test_another_file_is_never_overwritten_and_no_link_is_spent(path, capsys):
    roster = path.with_name("roster.csv")
    before = roster.read_bytes()
    assert main(["links", str(path), "--out", str(roster)]) == 2
    assert "not a file of links" in capsys.readouterr().err
    assert roster.read_bytes() == before
    assert len(links(path)) == 2
