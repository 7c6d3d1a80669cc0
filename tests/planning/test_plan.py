import random
import re
import runpy
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest
import torch

from musiclayout.errors import MusicLayoutError
from musiclayout.layout import INSTRUMENTS, bar_seconds, parse_layout, to_json
from musiclayout.planning import assign_lyrics, read_request
from musiclayout.planning.planner import plan, settle
from musiclayout.planning.readback import overruled

TABLE = runpy.run_path(str(Path(__file__).with_name("outright_requests.py")))
VERSE = "\n".join(["Salt on the window and rain on the stair"] * 4)
LYRICS = f"[Verse]\n{VERSE}\n[Chorus]\nCarry me home\nCarry me there\n[Verse]\n{VERSE} again\n[Solo]\n[Chorus]"


class Indifferent:
    """A model whose LM likes every option equally, or else always takes the first or the last."""

    def __init__(self, always=None):
        self.always, self.fields = always, []

    @contextmanager
    def plan_writer(self, text, pick):
        self.text, self.pick = text, pick
        yield self

    def choose(self, field, options):
        self.fields.append(field)
        assert len(set(options)) == len(options) > 0
        if self.always is not None:
            return options[self.always]
        return random.Random(self.pick(torch.zeros(64)) + 64 * len(self.fields)).choice(options)


def plans(prompt, n_seeds=3, **inputs):
    models = [Indifferent(0), Indifferent(-1), *(Indifferent() for _ in range(n_seeds))]
    return [plan(model, prompt, seed=seed, **inputs) for seed, model in enumerate(models)]


def assert_sane(layout):
    sections = layout.sections
    assert parse_layout(to_json(layout)) == layout
    assert sections[0].start_s == 0 and all(a.end_s == b.start_s for a, b in pairwise(sections))
    assert "intro" not in [section.label for section in sections[1:]]
    assert all(b.label == "outro" for a, b in pairwise(sections) if a.label == "outro")
    for members in layout.families.values():
        assert len({section.label for section in members} - {"intro", "outro"}) <= 1
    for section in sections:
        order = [INSTRUMENTS.index(role.instrument) for role in section.roles]
        assert order == sorted(order) and len(order) <= 8


@pytest.mark.parametrize(
    ("prompt", "is_obeyed"),
    TABLE["OUTRIGHT_REQUESTS"],
    ids=lambda value: str(value)[:24] if isinstance(value, str) else "",
)
def test_every_plan_obeys_its_prompt(prompt, is_obeyed):
    for layout in plans(prompt):
        assert_sane(layout)
        assert is_obeyed(layout) and not overruled(read_request(prompt), layout), to_json(layout)


def spelled(layout, instrument):
    """Such as "intro verse CHORUS": the labels, in capitals where the instrument plays."""
    return " ".join(s.label.upper() if instrument in TABLE["instruments"](s) else s.label for s in layout.sections)


@pytest.mark.parametrize(
    ("prompt", "pattern"),
    [
        ("rock, no drums until the chorus", r"((?!chorus)[a-z]+ )+CHORUS.*"),
        ("hold back the drums until the drop", r"([a-z]+ )*build CHORUS.*"),
        ("drums don't come in until the second verse", r"((?!verse)[a-z]+ )*verse ((?!verse)[a-z]+ )*VERSE.*"),
        ("drums kick in after the intro", r"intro [A-Z]+.*"),
        ("no drums after the bridge", r".*BRIDGE( [a-z]+)+"),
        ("drums until the breakdown", r"([A-Z]+ )+breakdown( [a-z]+)*"),
        (
            "drums drop out at the bridge and come back in the chorus",
            r"(?=.*bridge)(?=.*CHORUS)(?!.*(BRIDGE|chorus)).*",
        ),
        ("no drums except in the chorus", r"(?=.*CHORUS)((CHORUS|(?!chorus)[a-z]+) ?)+"),
        ("Intro: piano only. Verse: drums and bass.", r"intro (?=.*VERSE)(?!.*verse).*"),
        ("starts with drums, ends with just piano", r"[A-Z]+ (\w+ )*[a-z]+"),
        ("verse-chorus-verse-chorus-bridge, drums only in verse 2", "verse chorus VERSE chorus bridge"),
        ("no drums. Intro > Verse > Chorus x2 > Guitar Solo > Outro", "intro verse chorus chorus solo outro"),
        ("[0:00-0:15] Intro [0:15-0:45] Verse [0:45-1:00] Drop, no drums until the drop", "intro verse CHORUS"),
        ("drums throughout, but no drums in the last chorus", r"(\w+ )*chorus( (?!CHORUS|chorus)\w+)*"),
        ("the beat cuts out before the bridge", r"(\w+ )*[a-z]+ (?i:bridge).*"),
        ("no drums. Drums in the chorus", r"(?=.*CHORUS)((CHORUS|(?!chorus)[a-z]+) ?)+"),
        ("no drums. intro > drop > breakdown > drop > outro", "intro chorus breakdown chorus outro"),
        ("no drums, two verses", r"((?!verse)\w+ )*verse ((?!verse)\w+ )*verse( (?!verse)\w+)*"),
    ],
    ids=lambda text: text[:24],
)
def test_wishes_tied_to_sections_are_met_and_raise_no_notice(prompt, pattern, caplog):
    for layout in plans(prompt, bpm=120, time_signature="4/4", duration_s=60):
        assert_sane(layout)
        assert re.fullmatch(pattern, spelled(layout, "drums"))
    assert not caplog.messages


def test_a_cue_works_with_lyrics_and_as_an_input():
    for layout in plans(
        "no drums", lyrics=LYRICS, bpm=120, duration_s=120, events="drums come in at the second chorus"
    ):
        assert re.fullmatch(r"([a-z]+ )+CHORUS.*", spelled(layout, "drums"))
        assert spelled(layout, "drums").split().count("chorus") == 1


def test_a_cue_that_looks_ahead_keeps_a_free_length_and_tempo():
    for layout in plans("drums, but no drums in the last chorus"):
        assert_sane(layout)
        assert "drums" not in TABLE["instruments"]([s for s in layout.sections if s.label == "chorus"][-1])


def test_a_form_keeps_its_sizes_and_energies():
    for layout in plans("4-bar quiet intro, 16-bar verse, 8-bar loud chorus, 4-bar outro", n_seeds=1):
        assert [TABLE["bars"](layout, section.duration_s) for section in layout.sections] == [4, 16, 8, 4]
        assert [{role.energy for role in section.roles} for section in layout.sections[::2]] == [{"low"}, {"high"}]


@pytest.mark.parametrize(
    ("prompt", "lyrics", "notice"),
    [
        ("pop, drums come in halfway", "", "does not enforce 'drums come in halfway'"),
        ("chorus, bridge, verse, chorus", LYRICS, "differs from the lyrics, which fix the sections"),
        ("a seamless loop", "", "The loop setting does"),
        ("guitar solo at 0:10, guitar only in the chorus", "", "The section at 0:10 has no guitar"),
    ],
    ids=range(4),
)
def test_what_is_not_met_is_said(prompt, lyrics, notice, caplog):
    plan(Indifferent(), prompt, lyrics=lyrics, bpm=120)
    assert notice in caplog.text


def test_free_plans_are_whole_bars():
    for layout in plans("", n_seeds=40):
        assert_sane(layout)
        assert 30 <= layout.duration_s <= 240
        for section in layout.sections:
            n_bars = section.duration_s / bar_seconds(layout.bpm, layout.time_signature)
            assert n_bars == pytest.approx(round(n_bars), abs=0.01) and 1 <= round(n_bars) <= 32


def test_a_seed_fixes_the_plan_and_leaves_the_global_generator_alone():
    state = torch.get_rng_state()
    first, again, other = (plan(Indifferent(), "pop", seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert torch.equal(state, torch.get_rng_state())


def test_a_free_tempo_puts_an_event_on_a_bar_line():
    for layout in plans("drop at 0:42 in 4/4"):
        assert (n_bars := 42 / bar_seconds(layout.bpm, "4/4")) == pytest.approx(round(n_bars), abs=0.1)


def test_explicit_inputs_win():
    prompt = "20 minutes at 90 bpm in C major, no drums, with piano, drop at 0:10"
    inputs = {"duration_s": 60, "bpm": 140, "key": "dm", "instruments": "Drums, violins", "banned_instruments": "piano"}
    for layout in plans(prompt, **inputs, sections="sax solo; no intro", events=["drop at 0:42"]):
        assert (layout.duration_s, layout.bpm, layout.key) == (60, 140, "D minor")
        assert TABLE["features"]("drums")(layout) and TABLE["lacks"]("intro", *TABLE["PIANOS"])(layout)
        assert TABLE["drop"](42)(layout) and TABLE["section"]("solo", played_by={"sax"})(layout)


@pytest.mark.parametrize("prompt", ["", "40 seconds", "3 minutes with a breakdown", "chorus at 0:30"])
def test_lyrics_fix_the_sung_sections(prompt):
    for layout in plans(prompt, lyrics=LYRICS):
        assert_sane(layout)
        sung = [section for section in layout.sections if section.label in ("verse", "chorus")]
        assert [section.label for section in sung] == ["verse", "chorus", "verse", "chorus"]
        assert (sung[0].lyrics, sung[3].lyrics) == (VERSE, "Carry me home\nCarry me there")
        assert sung[1].family == sung[3].family is not None
        assert sung[0].duration_s >= 6.6 and TABLE["section"]("solo")(layout)


def test_a_wall_of_lyrics_is_sung_whole():
    lyrics = " ".join(f"word{n}" for n in range(200))
    layout = plan(Indifferent(), "", lyrics=lyrics)
    assert " ".join(section.lyrics for section in layout.sections).split() == lyrics.split()
    assert assign_lyrics(layout, read_request("", lyrics=lyrics)) is layout


@pytest.mark.parametrize("prompt", ["1 second", "10 minutes at 300 bpm in 3/4", "30 bpm, 2 seconds, drop at 1 second"])
def test_extremes(prompt):
    for layout in plans(prompt, n_seeds=1):
        assert_sane(layout)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"duration_s": 10, "lyrics": LYRICS}, "'10 s'.* the lyrics, which need at least 18 s"),
        ({"sections": "no chorus", "lyrics": LYRICS}, "'no chorus'.* the lyrics"),
        ({"duration_s": 2, "bpm": 60, "sections": "solo, bridge"}, "'bridge'.* '2 s' and '60 bpm' and 'solo'"),
        ({"duration_s": 30, "events": "drop at 0:42"}, "'drop at 0:42'.* '30 s'"),
        ({"lyrics": "\n".join(f"line {n} of a very long poem" for n in range(700))}, "at most 600 s"),
    ],
    ids=range(5),
)
def test_impossible_inputs_are_refused_before_the_lm_is_opened(inputs, message):
    with pytest.raises(MusicLayoutError, match=message):
        plan(None, "", **inputs)


@pytest.mark.parametrize(
    ("prompt", "lyrics", "left_out", "is_kept"),
    [
        ("10 seconds, 90 bpm", LYRICS, "10 s", TABLE["has"](bpm=90)),
        ("no chorus", LYRICS, "no chorus", TABLE["section"]("chorus")),
        ("2 seconds at 60 bpm, an 8-bar solo", "", "solo of 8 bars", TABLE["lasts"](2)),
        ("900 bars, no drums", "", "900 bars", TABLE["lacks"]("drums")),
        ("16 bars, 60 seconds, 120 bpm", "", "120 bpm", TABLE["has"](bpm=64)),
        ("30 seconds, drop at 0:42", "", "drop at 0:42", TABLE["lasts"](30)),
        ("verse at 0:10, chorus at 0:10", "", "chorus at 0:10", TABLE["section"]("verse", at=10)),
        ("at 500 bpm in D minor", "", "500 bpm", TABLE["has"](key="D minor")),
        ("drill at 144 bpm that feels like 72 bpm", "", "72 bpm", TABLE["has"](bpm=144)),
        ("in E minor, brightening to G major for the chorus", "", "G major", TABLE["has"](key="E minor")),
        ("40 seconds", "[Verse 0:00-0:30]\nla\n[Chorus 0:30-1:00]\nlo", "the times in the lyrics", TABLE["lasts"](40)),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_prose_that_conflicts_is_planned_as_its_likeliest_reading(prompt, lyrics, left_out, is_kept, caplog):
    assert is_kept(plan(Indifferent(), prompt, lyrics=lyrics))
    assert f"Left out '{left_out}'" in caplog.text


def test_a_length_past_the_limit_gives_the_longest_song(caplog):
    assert plan(Indifferent(-1), "an hour of rain").duration_s == 600
    assert "at most 600 s" in caplog.text


def test_a_layout_says_what_it_overrules(caplog):
    layout = plan(Indifferent(), "60 seconds, 100 bpm in C major, 4/4, drums, bass, drop at 0:24")
    settle(None, layout, read_request("warm, 60 seconds, 100 bpm, with bass, drop at 0:24"))
    assert not caplog.messages
    settle(None, layout, read_request("90 seconds in F# minor, no drums, drop at 0:42"))
    assert caplog.messages == ["The layout overrules what the prompt asks for: 90 s, F# minor, drop at 0:42, no drums."]


def test_settle():
    layout = plan(Indifferent(), "100 bpm in 4/4")
    assert settle(None, layout, read_request("at 80 bpm"), 0) == layout
    bare = replace(layout, bpm=None, key=None, time_signature=None)
    assert settle(None, bare, read_request("80 bpm waltz in Am"), 0) == replace(
        layout, bpm=80, key="A minor", time_signature="3/4"
    )
    model = Indifferent()
    settled = settle(model, replace(bare, key="D major"), read_request("in A minor, 3 minutes, no drums"), 0)
    assert model.fields == ["bpm", "duration", "key", "time_signature"] and "drums" not in model.text.caption
    assert (settled.key, settled.sections) == ("D major", layout.sections) and settled.bpm and settled.time_signature
