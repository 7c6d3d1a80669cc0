import pytest

from musiclayout.layout import Layout, LayoutError, Role, Section
from musiclayout.planning import assign_lyrics, read_request
from musiclayout.planning.prompt.lyrics import parse_lyrics

TAGGED = "[Verse 1]\nSalt on the window\nRain on the stair\n\n[Chorus]\nCarry me home\n\n[Guitar Solo]\n\n[Chorus]\n"
VERSE, CHORUS = "Salt on the window\nRain on the stair", "Carry me home"


def layout_of(labels, seconds=10):
    roles = (Role.parse("bass:low:med:med"),)
    return Layout(
        tuple(Section(f"s{i}", seconds * i, seconds * (i + 1), x, roles) for i, x in enumerate(labels.split()))
    )


def blocks(lyrics):
    return [(part.label, "\n".join(part.lines)) for part in parse_lyrics(lyrics).parts]


def assigned(layout, lyrics):
    return assign_lyrics(layout, read_request("", lyrics=lyrics))


@pytest.mark.parametrize(
    "lyrics",
    [
        TAGGED,
        "\ufeff" + TAGGED.replace("\n", "  \r\n"),
        TAGGED.replace("\n\n", "\n"),
        TAGGED.replace("\n", "\n\n"),
        TAGGED.replace("]\n", "] ", 1),
        f"```text\n{TAGGED}```",
        *(TAGGED + ending for ending in ("\n[End]", "[The End]", "\n[Silence]", "[music stops\nsuddenly]", "7Embed")),
        *(
            TAGGED.replace("[Guitar Solo]", solo)
            for solo in ("(Guitar Solo)", "Guitar solo:", "Guitar Solo", "[Solo] (8 bars)", "[Solo]\n(instrumental)")
        ),
        *(
            TAGGED.replace("window\n", f"window\n{direction}\n")
            for direction in (
                "[bass drops out]",
                "[beat drop]",
                "[ja]",
                "(softly)",
                "You might also like",
                "Am  F  C/G",
            )
        ),
        *(
            f"{title}\n{TAGGED}"
            for title in ("Sea Salt\n", "# Sea Salt", "Title: Sea\nArtist: Me\n", "3 Contributors\nSea Salt Lyrics")
        ),
        TAGGED.replace("Salt on the win", "[Em7]Salt on the [D/F#]win").replace("the stair", "the [hushed] stair"),
        TAGGED.replace("Salt", "[es] Salt").replace("Rain", "Both: Rain"),
        TAGGED.replace("[Verse 1]\n", "1. "),
        TAGGED.replace("[Verse 1]", "[Verse 1"),
        TAGGED.replace("[Verse 1]", "[Singer 2: tenor]"),
        *(TAGGED.replace("\n\n", f"\n\n{rule}\n\n") for rule in ("---", "* * *")),
        *(
            TAGGED.replace("[Chorus]", tag)
            for tag in (
                "CHORUS :",
                "(chorus)",
                "**[Chorus]**",
                "## Chorus",
                "[Refrain]",
                "[Chorus - soaring]",
                "[Chorsu]",
                "\uff08Chorus\uff09",
                "【副歌】",
                "Chorus\uff1a",
                "(Chorus, louder)",
                "Chorus (everyone):",
                "**Chorus**",
                "{Chorus}",
            )
        ),
    ],
)
def test_tags_as_people_write_them(lyrics):
    assert blocks(lyrics) == [("verse", VERSE), ("chorus", CHORUS), ("solo", ""), ("chorus", CHORUS)]


def test_without_tags_a_returning_paragraph_is_the_chorus():
    assert [label for label, _ in blocks("one\n\nHome!\n\ntwo\n\nhome")] == ["verse", "chorus", "verse", "chorus"]


def test_repeats():
    assert blocks("[Pre-Chorus x2]\nBreak\nthe bridge") == [("prechorus", "Break\nthe bridge")] * 2
    assert blocks("[Chorus]\nHome\n(x3)") == [("chorus", "Home")] * 3
    assert blocks("[Chorus]\nHome (x2)\nAgain\n\n(Repeat Chorus)") == [("chorus", "Home\nHome\nAgain")] * 2


@pytest.mark.parametrize("mark", ["[Instrumental]", "[inst]", "[Instr.]", "(Instrumental)", "[no singing]", " \n"])
def test_marks_for_no_singing(mark):
    assert blocks(mark) == []


@pytest.mark.parametrize("tag", ["[Drop]", "[Instrumental Chorus]", "[Chorus: no vocals]", "[Chorus]\n(instrumental)"])
def test_a_wordless_chorus_does_not_sing_the_last_one(tag):
    assert blocks(f"[Chorus]\n{CHORUS}\n\n{tag}") == [("chorus", CHORUS), ("chorus", "")]


@pytest.mark.parametrize("direction", ["[Instrumental ebbs away]", "[organ holds and fade out]", "[Final guitar solo]"])
def test_a_direction_after_the_outro_is_no_section(direction):
    assert blocks(f"[Verse]\nla\n\n[Outro]\nlo\n{direction}") == [("verse", "la"), ("outro", "lo")]


def test_tags_on_one_line():
    assert blocks("[intro-long]; [verse] la la; [chorus] lo; [outro]") == [
        *(("intro", ""), ("verse", "la la"), ("chorus", "lo"), ("outro", ""))
    ]


@pytest.mark.parametrize("line", ["(carry me home)", "(ring the bells)", "Bridge over the water", "A", "Oh, yeah"])
def test_what_only_looks_like_a_tag_or_a_title_is_sung(line):
    assert blocks(f"[Verse]\nla\n{line}") == [("verse", f"la\n{line}")]


def test_a_sung_line_above_the_first_tag_stays():
    assert blocks("Oh, yeah\n\n[Chorus]\nla") == [("verse", "Oh, yeah"), ("chorus", "la")]


def test_what_is_not_sung_is_named():
    notes = " ".join(parse_lyrics("Sea Salt\n\n[Verse]\n[G]la\nYou might also like").notes)
    assert all(words in notes for words in ("'Sea Salt'", "the chords", "'You might also like'"))


def test_tags_on_the_whole_song_join_the_caption():
    request = read_request("pop", lyrics="[Style: sea shanty]\n[BPM: 96]\n\n[Verse]\nla")
    assert (request.caption, request.bpm, len(request.blocks)) == ("pop, sea shanty, BPM: 96", 96, 1)


def test_lrc_gives_sections_their_times():
    lrc = "[ar:Me]\n[offset:500]\n[00:08.50]one\n[00:12.50]<00:12.50>two\n[00:16.50]\n"
    lrc += "[00:30.50][01:10.50]home\n[00:50.50]three"
    assert [(part.label, part.start_s, part.length_s, part.lines) for part in parse_lyrics(lrc).parts] == [
        ("verse", 8, 8, ("one", "two")),
        ("chorus", 30, 9, ("home",)),
        ("verse", 50, 9, ("three",)),
        ("chorus", 70, None, ("home",)),
    ]


def test_too_many_sections_are_refused():
    with pytest.raises(LayoutError, match="256 sections"):
        parse_lyrics("a\n\n" * 300)


def test_blocks_go_to_sections_by_label_and_order():
    sung = assigned(layout_of("intro verse chorus bridge chorus outro"), TAGGED)
    assert [section.lyrics for section in sung.sections] == ["", VERSE, CHORUS, "", CHORUS, ""]
    assert assigned(sung, TAGGED) is sung
    untagged = assigned(layout_of("intro verse chorus"), f"{VERSE}\n\n{CHORUS}")
    assert [section.lyrics for section in untagged.sections] == ["", VERSE, CHORUS]


def test_lyrics_without_a_place_are_refused():
    with pytest.raises(LayoutError, match="no chorus after s1"):
        assigned(layout_of("verse chorus outro"), TAGGED)
    with pytest.raises(LayoutError, match=r"s0: it lasts 1 s.* at least 2"):
        assigned(layout_of("verse chorus chorus", seconds=1), TAGGED)
