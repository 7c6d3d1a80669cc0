"""Lyrics against transcripts that are written here, so that every share and time is known."""

import numpy as np
import pytest

from musiclayout.audio.analysis.lyrics import Fragment, Passage, _best_pairs, time_lines, word_findings

from ..songs import QUIET, section, song


def heard(*lines):
    """From (time, text): a fragment every 0.4 s, cut at spaces or else into characters."""
    return [
        Fragment(piece, start_s + 0.4 * place)
        for start_s, text in lines
        for place, piece in enumerate(text.split() if " " in text else text)
    ]


def finding(lyrics, *lines):
    return word_findings(heard(*lines), song(section("a", 10, 20, "verse", QUIET, lyrics=lyrics)))["a"]


@pytest.mark.parametrize(
    ("lyrics", "transcript", "n_heard", "n_words"),
    [
        ("Streetlights hum, I'm home!", "street lights hum im home.", 4, 4),
        ("[whispered]\nCarry me over the water", "Carry me over a river", 3, 5),
        ("Carry me over the water", "water the over me carry", 1, 5),
        ("I count the windows in the rain", "I saw a door in a wall", 0, 7),
        ("Mañana está STRASSE", "manana esta straße", 3, 3),
        ("Я иду домой", "я иду домой", 3, 3),
        ("我们一起去看大海。", "我们一起去干大海", 7, 8),
        ("我们一起去看大海", "我在起点看那海", 0, 8),
        ("アリガトウ darling", "ありがとうdarling", 6, 6),
        ("오늘 날씨가 좋아", "오늘날씨가 좋아", 7, 7),
        ("ฉันรักเธอ", "ฉันรักเธอ", 7, 7),
    ],
)
def test_the_share_of_words_in_any_script(lyrics, transcript, n_heard, n_words):
    found = finding(lyrics, (11, transcript))
    assert found.text == f"{n_heard} of its {n_words} words are heard"
    assert (found.score, found.fails) == (n_heard / n_words, not n_heard)


def test_a_pickup_counts_and_another_sections_words_do_not():
    assert [finding("Carry me home", (time_s, "carry me home")).score for time_s in (2, 9, 15, 22)] == [0, 1, 1, 0]


def test_a_line_that_is_written_twice_must_be_heard_twice():
    assert finding("Carry me home\nCarry me home", (11, "carry me home")).score == 0.5


@pytest.mark.parametrize("lyrics", ["", "[guitar solo]", "Oh!"])
def test_without_words_nothing_is_measurable(lyrics):
    assert finding(lyrics, (11, "thank you")).score is None


CHORUS = "Carry me home,\n  Over the Water!"
PASSAGES = [Passage(CHORUS, 0, 10), Passage("[softly]\nEvery door I used to know", 10, 20), Passage(CHORUS, 20, 30)]


def timed(*lines):
    return [(round(line.start_s, 1), line.is_heard) for line in time_lines(heard(*lines), PASSAGES)]


def test_lines_keep_their_spelling_and_follow_the_singer_out_of_their_section():
    sung = heard((1, "carry me home over the water"), (24, "every door i used to know"), (31, "carry me home"))
    lines = time_lines(sung, PASSAGES)
    assert [line.text for line in lines[:3]] == ["Carry me home,", "Over the Water!", "Every door I used to know"]
    assert [line.start_s for line in lines[:4]] == pytest.approx([1, 2.2, 24, 31])
    assert lines[4].start_s >= 31.8 and not lines[4].is_heard


def test_a_chorus_that_is_heard_once_is_the_nearer_one():
    assert timed((22, "carry me home over the water")) == [
        (0, False),
        (5, False),
        (10, False),
        (22, True),
        (23.2, True),
    ]
    assert timed((2, "carry me home over the water")) == [(2, True), (3.2, True), (10, False), (20, False), (25, False)]


def test_a_misheard_line_goes_where_something_is_sung():
    both = "carry me home over the water"
    assert timed((1, both), (14, "heavy tour my used two no"), (21, both))[2] == (14, False)


def test_the_pairs_are_the_best_that_keep_their_order():
    def best(gains):
        if not gains.size:
            return 0
        return max(best(gains[1:]), best(gains[:, 1:]), gains[0, 0] + best(gains[1:, 1:]))

    rng = np.random.default_rng(0)
    for gains in rng.integers(0, 3, (40, 4, 5)) * rng.integers(0, 2, (40, 4, 5)):
        pairs = _best_pairs(gains, 5)
        assert sum(gains[pair] for pair in pairs) == best(gains) and (np.diff(pairs, axis=0) > 0).all()
