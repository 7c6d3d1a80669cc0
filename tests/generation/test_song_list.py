import pytest

from musiclayout.errors import MusicLayoutError
from musiclayout.generation.song_list import (
    Row,
    has_header,
    is_lyrics_file,
    parse_song_list,
    read_song_list,
    whole_number,
)
from musiclayout.generation.song_names import song_names

SONGS = [{"name": "a", "prompt": "jazz, slow", "duration": "7.5"}, {"name": "b", "prompt": 'a "hot" café; loud'}]


@pytest.mark.parametrize(
    "text",
    [
        'name,prompt,duration\na,"jazz, slow",7.5\nb,"a ""hot"" café; loud",\n',
        '\ufeffName;Prompt;Length (s)\r\na;jazz, slow;7,5\r\nb;"a ""hot"" café; loud";\r\n;;\r\n',
        '```\nsep=;\nname;prompt;duration\na;jazz, slow;7,5\nb;"a ""hot"" café; loud"\n```',
        'File name\tPROMPT\t--duration\tNotes\ra\tjazz,\xa0slow\t7.5\t?\rb\ta "hot" cafe\u0301; loud\tn/a\r\t\t\tlater',
        'Cues, "draft",\n\n,name,prompt,duration,#id\n0,a,"jazz, slow",="7.5",9\n\n1,b,"a ""hot"" café; loud",-,8',
        'name, prompt, duration\n# 1\na, "jazz, slow", 7.5,\nname, prompt, duration\nb, "a ""hot"" café; loud", ,\n',
    ],
)
def test_lists_as_people_save_them(text):
    assert [(row.cells, row.problem) for row in parse_song_list(text)] == [(cells, "") for cells in SONGS]


def test_rows_are_counted_as_a_spreadsheet_counts_them():
    rows = parse_song_list('Cues\nprompt,lyrics\npop,"[Verse]\r\nla\r\n\r\nla"\n\nrock,')
    assert rows == [Row(3, {"prompt": "pop", "lyrics": "[Verse]\nla\n\nla"}), Row(5, {"prompt": "rock"})]


def test_with_one_column_a_comma_is_the_prompts_own():
    assert [row.cells["prompt"] for row in parse_song_list('prompt\njazz, slow\n"pop, fast"')] == [
        "jazz, slow",
        "pop, fast",
    ]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("jazz, no drums,30", "more cells"),
        ("jazz, no drums,", "more cells"),
        ("Total,30", "totals"),
        ("#REF!,30", "spreadsheet's error"),
        ("jazz,00:05:00", "Write it in seconds"),
        ("jazz,1:30:00 AM", "Write it in seconds"),
    ],
)
def test_a_row_that_may_mean_something_else_has_a_problem(row, problem):
    good, bad = parse_song_list(f"prompt,duration\npop,30\n{row}")
    assert not good.problem and problem in bad.problem


def test_a_column_of_true_clock_times_is_believed():
    assert not any(row.problem for row in parse_song_list("prompt,duration\npop,00:01:30\njazz,00:02:00"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"a,jazz\nb,pop", "no column called prompt"),
        ("a.csv", b"prompt,tempo,BPM\njazz,1,2", "two columns for bpm"),
        ("a.csv", b'name,prompt\na,"jazz\nb,pop\n', "row 2 has a stray quote"),
        ("a.csv", "prompt\ncafé".encode("cp1252"), "Save it as UTF-8"),
        ("a.csv", b"prompt\n", "has 0 songs"),
        ("a.csv", b"prompt\n" + b"pop\n" * 5001, "Accepted: 1 to 5,000"),
        ("a.xlsx", b"PK", "Save its sheet as CSV"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_list_that_cannot_be_read_says_why(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(MusicLayoutError, match=message):
        read_song_list(tmp_path / name)


def test_lines_of_prompts_are_not_taken_for_a_table():
    assert not has_header("jazz, prompt, lively\npop") and not has_header('"Heroic" theme\nrock')
    assert has_header("Cues\nname,prompt,steps\n") and has_header("prompt\tsteps\tlufs\n")


def test_whole_numbers():
    assert [whole_number("seed", cell) for cell in ("42", "42.0", "1,234", "1.234.567", "1 000")] == [
        42,
        42,
        1234,
        1234567,
        1000,
    ]
    for cell in ("1.23457E+11", "1.5", "1.000", "four"):
        with pytest.raises(MusicLayoutError, match="plain digits"):
            whole_number("seed", cell)


def test_a_lyrics_cell_is_words_or_a_file():
    assert all(map(is_lyrics_file, ["a.txt", "my songs/the end.TXT", "C:\\songs\\a.lyrics"]))
    assert not any(map(is_lyrics_file, ["la la la.", "[Verse] a.txt", "you / me. Now", "one\ntwo.txt"]))


def test_names_are_safe_and_do_not_depend_on_the_row():
    cells = [
        {"name": "../Act 1: Chase?"},
        {"name": "con"},
        {"prompt": "Dark techno, 90 s"},
        {"prompt": "dark techno 90 s"},
        {"name": "é" * 200},
    ]
    names = song_names([Row(0, each) for each in cells])
    assert names == ["_Act 1_ Chase_", "_con", "dark-techno-90-s", "dark-techno-90-s (2)", "é" * 90]
