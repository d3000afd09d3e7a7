import pytest

from ledger.errors import InvalidInput
from ledger.importing.pasted import read_labels, read_names, read_questions

QUESTIONS = ["Will it rain, or snow?", '"Dune 3" tops the chart?', "1.5 million turn out; really?"]


def marked(marker):
    return "\n".join(marker.format(number) + question for number, question in enumerate(QUESTIONS, 1))


def in_quotes(text):
    return '"' + text.replace('"', '""') + '"'


@pytest.mark.parametrize(
    "text",
    [
        *map(marked, ["", "- ", "* ", "•", "•\t", "  – ", "- [ ] ", "{}. ", "{}) ", "({}) ", "Q{}: ", "{}.\t", "{}\t"]),
        "\ufeff" + "\r\n\r\n".join(QUESTIONS) + "\r\n",
        "\r".join(QUESTIONS),
        "Round 3\n" + marked("{}. "),
        "Round 3\n=======\n" + marked(""),
        "```text\n" + marked("") + "\n```",
        "This week:\n" + marked(""),
        "Round 3\n\nQuestion\n" + "\n".join(map(in_quotes, QUESTIONS)),
    ],
)
def test_a_list_reads_the_same_however_it_was_typed(text):
    assert [row.cells for row in read_questions(text).rows] == [{"question": question} for question in QUESTIONS]


@pytest.mark.parametrize("separator", "\t,;|")
@pytest.mark.parametrize("above", ["", "Round 3, the last\r\n\r\n"])
def test_rows_read_the_same_with_any_separator_and_title(separator, above):
    rows = [["No.", "QUESTION ", "Deadline"], *(["7", in_quotes(question), "fri"] for question in QUESTIONS), ["", ""]]
    table = read_questions(above + "\r\n".join(map(separator.join, rows)))
    assert [row.cells for row in table.rows] == [{"question": question, "closes": "fri"} for question in QUESTIONS]
    assert (table.ignored, table.headings) == (["No."], [above.strip()] if above else [])


def test_a_spreadsheet_copies_quotes_bare_and_line_breaks_in_quotes():
    table = read_questions('Question\tOutcomes\n"Dune 3" wins?\t\nWho?\t"a\nb"\nLast?')
    assert table.rows == [
        (2, {"question": '"Dune 3" wins?'}),
        (3, {"question": "Who?", "outcomes": "a\nb"}),
        (5, {"question": "Last?"}),
    ]


@pytest.mark.parametrize(
    "lines",
    [
        ["1. FC Köln to win", "Bayern to win", "Mainz to win"],
        ["1. FC Köln to win", "Bayern to win"],
        ["Arsenal to win", "Will it rain?", "Will it snow?"],
        ["Event, if it goes ahead, sells out?", "-5 degrees by Monday?"],
        ["Q1 sales beat the plan?", "Q2 sales beat the plan?"],
    ],
)
def test_what_only_looks_like_a_marker_or_a_heading_stays(lines):
    assert [row.cells["question"] for row in read_questions("\n".join(lines)).rows] == lines


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Rain?\tfri\nSnow?\tsat", "Line 1 has several columns, but no header"),
        ("1. Who wins?\n - Ann\n - Bob", 'Line 2, "- Ann", has no number'),
        ("- Will it rain on\nMonday?\n- Snow?", 'Line 2, "Monday\\?", has no bullet'),
        ("question,closes\nRain, or snow?,fri", "Line 2 has 3 cells, but the header has 2"),
        ("Match,closes,outcomes\nA v B,fri,", "no column is headed Question"),
        ("question,closes,deadline\nRain?,fri,sat", '"closes" and "deadline" mean the same'),
    ],
)
def test_an_unclear_text_is_refused_with_its_cause(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_questions(text)


def test_names_and_labels():
    assert read_names("1. Lee, Ann\r\n\r\n- Sam\nsam\nJ.\tDoe") == ["Lee, Ann", "Sam", "sam", "J. Doe"]
    assert read_names("ann, bob;cy\n") == ["ann", "bob", "cy"]
    for text in ("low, high", "low / high", "low|high", "- low\r\n- high\r\n"):
        assert read_labels(text) == ("low", "high")
    for text in ("under 1,000; 1,000 or more", "under 1,000, 1,000 or more", '"under 1,000","1,000 or more"'):
        assert read_labels(text) == ("under 1,000", "1,000 or more")
