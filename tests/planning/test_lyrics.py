import pytest

from musiclayout.layout import Layout, LayoutError, Role, Section
from musiclayout.planning.prompt.lyrics import assign_lyrics, parse_lyrics

TAGGED = "[Verse 1]\nSalt on the window\nRain on the stair\n\n[Chorus]\nCarry me home\n\n[Guitar Solo]\n\n[Chorus]\n"
VERSE, CHORUS = "Salt on the window\nRain on the stair", "Carry me home"


def layout_of(labels, seconds=10):
    roles = (Role.parse("bass:low:med:med"),)
    return Layout(
        tuple(Section(f"s{i}", seconds * i, seconds * (i + 1), x, roles) for i, x in enumerate(labels.split()))
    )


def blocks(lyrics):
    return [(block.label, block.text) for block in parse_lyrics(lyrics)]


@pytest.mark.parametrize(
    "lyrics",
    [
        TAGGED,
        "\ufeff" + TAGGED.replace("\n", "  \r\n"),
        TAGGED.replace("\n\n", "\n"),
        TAGGED.replace("\n", "\n\n"),
        TAGGED.replace("]\n", "] ", 1),
        f"```text\n{TAGGED}```",
        *(TAGGED.replace("\n\n", f"\n\n{rule}\n\n") for rule in ("---", "* * *")),
        *(
            TAGGED.replace("[Chorus]", tag)
            for tag in ("CHORUS :", "(chorus)", "**[Chorus]**", "## Chorus", "[Refrain]", "[Chorus - soaring]")
        ),
    ],
)
def test_tags_as_people_write_them(lyrics):
    assert blocks(lyrics) == [("verse", VERSE), ("chorus", CHORUS), ("solo", ""), ("chorus", CHORUS)]


def test_without_tags_a_returning_paragraph_is_the_chorus():
    assert [label for label, _ in blocks("one\n\nHome!\n\ntwo\n\nhome")] == ["verse", "chorus", "verse", "chorus"]


def test_repeats_directions_and_instrumentals():
    assert (
        blocks("[Pre-Chorus x2]\n[whispered]\nBreak\nthe bridge")
        == [("prechorus", "[whispered]\nBreak\nthe bridge")] * 2
    )
    assert blocks("[Instrumental]") == blocks(" \n") == []


@pytest.mark.parametrize(
    ("lyrics", "message"),
    [
        ("[Verse]\na\n[Chorsu]\nb", "Line 3 .* Did you mean 'chorus'"),
        ("My Song\n\n[Verse]\na", "If it is a title"),
        ("Title: My Song\nArtist: Me\n\n[Verse]\na", "If it is a title"),
        ("a\n\n" * 300, "256 sections"),
    ],
    ids=["misspelt", "title", "credits", "many"],
)
def test_doubtful_lyrics_are_refused(lyrics, message):
    with pytest.raises(LayoutError, match=message):
        parse_lyrics(lyrics)


def test_blocks_go_to_sections_by_label_and_order():
    sung = assign_lyrics(layout_of("intro verse chorus bridge chorus outro"), TAGGED)
    assert [section.lyrics for section in sung.sections] == ["", VERSE, CHORUS, "", CHORUS, ""]
    assert assign_lyrics(sung, TAGGED) is sung
    untagged = assign_lyrics(layout_of("intro verse chorus"), f"{VERSE}\n\n{CHORUS}")
    assert [section.lyrics for section in untagged.sections] == ["", VERSE, CHORUS]


def test_lyrics_without_a_place_are_refused():
    with pytest.raises(LayoutError, match="no chorus after s1"):
        assign_lyrics(layout_of("verse chorus outro"), TAGGED)
    with pytest.raises(LayoutError, match=r"s0: it lasts 1 s.* at least 2"):
        assign_lyrics(layout_of("verse chorus chorus", seconds=1), TAGGED)
