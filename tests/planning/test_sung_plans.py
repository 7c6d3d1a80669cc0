"""Lyrics fix the form, whatever the LM would rather do."""

import pytest

from musiclayout.generation import plan

from .outright_requests import instruments
from .test_plan import plans

VERSE, OTHER = "Salt on the window sill\nRain coming down the stair", "Lamps in the boatyard\nNobody working there"
RISE, CHORUS = "And the water climbs", "Row me over the sound\nBack to the solid ground"
WHOLE = f"[Intro]\n\n[Verse]\n{VERSE}\n\n[Pre-Chorus]\n{RISE}\n\n[Chorus]\n{CHORUS}\n\n[Outro]"
TWICE = f"[Verse]\n{VERSE}\n[Pre-Chorus]\n{RISE}\n[Chorus]\n{CHORUS}\n[Verse]\n{OTHER}\n[Pre-Chorus]\n[Chorus]"


def labels(layout):
    return " ".join(section.label for section in layout.sections)


@pytest.mark.parametrize("duration_s", [None, 26, 64, 110])
@pytest.mark.parametrize(
    "prompt",
    [
        "Soul. It builds gently, transitions into hope and drops into a groove, with a whistled hook.",
        "Rock with a breakdown, a guitar solo, a calm bridge and a huge drop. It ends with a final chorus.",
    ],
    ids=["verbs", "nouns"],
)
def test_the_caption_adds_no_section(prompt, duration_s):
    for layout in plans(prompt, n_seeds=1, lyrics=WHOLE, duration_s=duration_s, bpm=120):
        assert labels(layout) == "intro verse prechorus chorus outro"
        assert layout.sections[-1].duration_s < layout.duration_s / 3


@pytest.mark.parametrize("duration_s", [None, 40, 120, 300])
def test_a_prechorus_leads_into_its_chorus_and_equal_words_are_equally_long(duration_s):
    for layout in plans("", lyrics=TWICE, duration_s=duration_s, bpm=120, time_signature="4"):
        assert labels(layout).count("prechorus chorus") == 2
        for words in (RISE, CHORUS):
            first, second = (section.duration_s for section in layout.sections if section.lyrics == words)
            assert first == second


def test_a_free_length_suits_singing():
    lyrics = "\n".join(f"[{label}]\n{VERSE}\n{OTHER} {n}" for n, label in enumerate(["Verse", "Chorus"] * 3))
    assert all(170 < layout.duration_s < 230 for layout in plans("", lyrics=lyrics))


def test_a_tags_details_go_to_its_section_and_are_obeyed():
    lyrics = (
        f"[Intro - solo harmonica]\n\n[Verse 1: girl, hushed | no drums]\n{VERSE}\n\n[Oboe Solo]\n\n"
        f"[Chorus - full band]\n{CHORUS}\n\n[Instrumental Break: trumpet solo]\n\n"
        "[Outro]\n(soft organ)\n[last chord rings]"
    )
    for layout in plans("rock with drums", lyrics=lyrics):
        intro, verse, oboe, chorus, trumpet, outro = layout.sections
        assert instruments(intro) == {"accordion_harmonica"} and "drums" not in instruments(verse)
        assert "woodwind" in instruments(oboe) and "brass" in instruments(trumpet) and "organ" in instruments(outro)
        assert {"drums", "bass"} <= instruments(chorus)
        assert (verse.prompt, outro.prompt) == ("girl, hushed | no drums", "soft organ, last chord rings")
        assert not (outro.lyrics or oboe.lyrics)


@pytest.mark.parametrize(
    ("lyrics", "starts_s"),
    [
        (f"[Intro 0:00-0:05]\n[Verse 0:05-0:23]\n{VERSE}\n[Chorus (0:23 - 0:41)]\n{CHORUS}", [5, 23]),
        (f"[Intro: 3 bars]\n[Verse, 8 bars]\n{VERSE}\n[Chorus]\n{CHORUS}", [6, 22]),
        (f"[Intro - 7 seconds]\n[Verse]\n{VERSE}", [7]),
        ("[ti:Sound]\n[00:09.30]Salt on the sill\n[00:13.10]Rain on the stair\n[01:31.00]Row me over", [9.3, 91]),
    ],
    ids=["times", "bars", "seconds", "LRC"],
)
def test_times_in_lyrics_place_the_sections(lyrics, starts_s, caplog):
    for layout in plans("", lyrics=lyrics, bpm=120, time_signature="4/4"):
        assert [section.start_s for section in layout.sections if section.lyrics] == starts_s
    assert "Left out '" not in caplog.text


def test_an_explicit_section_joins_the_lyrics():
    for layout in plans("", lyrics=TWICE, sections="sax solo"):
        assert "verse solo prechorus chorus" in labels(layout)


def test_mini_reads_no_negated_word_and_knows_drum_and_bass(mini):
    assert plan(mini, "pop, nothing angry or heavy", seed=1) == plan(mini, "pop", seed=1)
    assert plan(mini, "drum & bass", seed=1) == plan(mini, "dance", seed=1)
    assert mini.folder.lexicon.ids("punk guitars") == mini.folder.lexicon.ids("punk electric guitar")
