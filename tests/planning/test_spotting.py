"""Plans for hits, timecode and cuts."""

import random
from dataclasses import replace

import numpy as np
import pytest

from musiclayout.errors import MusicLayoutError
from musiclayout.evaluation.experiments.spotting import random_footage
from musiclayout.layout.derive import mean_energy
from musiclayout.models.mini.grid import BeatGrid
from musiclayout.planning import Footage, plan, read_request, settle, understood
from musiclayout.planning.picture.cuts import Cut

from .test_plan import LYRICS, Indifferent


def bends(layout):
    grid = BeatGrid(layout)
    return [abs(span.beat_s / grid.beat_s - 1) for span in grid.spans]


def marked_s(layout):
    return {*(section.start_s for section in layout.sections), *(hit.time_s for hit in layout.hits), layout.sting_s}


@pytest.mark.parametrize(
    ("prompt", "read"),
    [
        ("hits at 0:08.2, 0:21.5 and 0:39", "hits at 0:08.2, 0:21.5 and 0:39"),
        ("hits at 8, 21 and 39 seconds", "hits at 0:08, 0:21 and 0:39"),
        ("hits at 0:21, 0:08, 60 seconds", "60 s, hits at 0:08 and 0:21"),
        ("a hit at 0:10 and another at 0:20", "hits at 0:10 and 0:20"),
        ("at 0:21, a big impact. Sting at 0:44", "hit at 0:21, sting at 0:44"),
        ("brass hits at 0:12, and the bass hits at 0:20", "bass in at 0:20, hit at 0:12"),
        ("Hits: 12s, 27s, 1:10", "hits at 0:12, 0:27 and 1:10"),
        ("hit at 8 seconds, 30 seconds", "30 s, hit at 0:08"),
        ("hits at 3.2 and 7.9 seconds, 15 seconds", "15 s, hits at 0:03.2 and 0:07.9"),
        ("Hit 1: 0:04\nHit 2: 0:13", "hits at 0:04 and 0:13"),
        ("a :30 spot with a stab when the door opens at 0:13", "30 s, hit at 0:13"),
        ("29.97, the drop should land on 01:00:20:00", "drop at 0:20.02, 29.97 fps from 01:00:00:00"),
        ("hit points -> 0:04.5 / 0:11", "hits at 0:04.5 and 0:11"),
        ("orchestra hit at 0:03, closing sting", "hit at 0:03, a sting at the end"),
        ("the door slams at 0:14, so put a hit there", "hit at 0:14"),
        ("30 seconds, no sting at the end", "30 s"),
        ("90 seconds, sting at 0:20, end on a big hit", "90 s, hit at 0:20, a sting at the end"),
        ("stingers at 0:20 and 0:55", "hits at 0:20 and 0:55"),
        ("the drop hits at 0:42", "drop at 0:42"),
        ("2:30, a summer hit in the style of Sting", "150 s"),
        ("hit at frame 516, 24 fps, end with a sting", "hit at 0:21.5, a sting at the end, 24 fps"),
        ("hits at frames 100, 200 and 1,000 at 25fps", "hits at 0:04, 0:08 and 0:40, 25 fps"),
        ("1135 frames at 24 fps", "47.2917 s, 24 fps"),
        ("24 fps, length 00:00:30:00, hit at 01:00:08:05", "30 s, hit at 0:08.208, 24 fps from 01:00:00:00"),
        ("29.97 drop frame, drop at 01:01:00:02", "drop at 1:00.06, 29.97 fps from 01:00:00;00"),
        ("25 fps, timeline starts at 09:59:58:00, hit at 10:00:01:00", "hit at 0:03, 25 fps from 09:59:58:00"),
        ("slow motion at 960 fps", "a description, which leaves the plan free"),
    ],
)
def test_hits_frames_and_timecode_are_read(prompt, read):
    assert understood(read_request(prompt)).split("\n")[0] == f"Understood: {read}"


def test_events_take_lists_and_drop_frame_timecode():
    request = read_request("", events="hits at 0:08.2, 0:21.5 and 0:39, sting at 01:00:44;00; drop at 30", fps=29.97)
    assert ([hit.time_s for hit in request.hits], request.sting_s) == ([8.2, 21.5, 39], 44.044)


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("hit at 00:00:21:12", "needs a frame rate"),
        ("drop at frame 516", "needs a frame rate"),
        ("24 fps, hit at 00:00:21:29", "count up to 23"),
        ("25 fps, hit at 00:00:21;12", "drop-frame"),
    ],
)
def test_timecode_that_cannot_be_placed_is_never_guessed(prompt, message):
    with pytest.raises(MusicLayoutError, match=message):
        plan(Indifferent(), prompt)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "asked",
    [
        "hits at 0:08.2, 0:21.5 and 0:39, end with a sting",
        "quiet from 0:10 to 0:20",
        "no drums from 0:20 to 0:23",
        "drop at 0:31.3",
    ],
)
def test_a_cue_keeps_its_tempo(asked, seed):
    layout = plan(Indifferent(), f"110 bpm, 47.3 seconds, {asked}", seed=seed)
    assert layout.duration_s == 47.3 and max(bends(layout)[:-1], default=0) < 0.032


def test_a_sting_is_in_the_last_section_and_hits_lengthen_an_open_cue(caplog):
    for seed in range(6):
        timed, free = (
            plan(Indifferent(), each, seed=seed) for each in ("sting at 0:20.4", "40 seconds, end on a sting")
        )
        assert timed.sections[-1].start_s <= timed.sting_s == 20.4 and timed.duration_s == 23.4
        assert max(free.sections[-1].start_s, 34) <= free.sting_s < 39.5
        assert plan(Indifferent(0), "hit at 1:10", seed=seed).duration_s > 71
    assert [hit.time_s for hit in plan(Indifferent(), "30 seconds, hits at 0:10 and 0:45").hits] == [10]
    assert "Left out 'hit at 0:45'" in caplog.text


def test_a_layout_of_ones_own_says_which_hits_are_not_played(caplog):
    layout = plan(Indifferent(), "30 seconds, intro, verse, outro, hit at 0:29")
    settle(Indifferent(), replace(layout, sections=layout.sections[:1]), read_request("hit at 0:03"))
    assert "ends before the hit at 0:29" in caplog.text and "asks for: hit at 0:03" in caplog.text


def test_the_loop_of_a_game_cue_is_named():
    layout = plan(Indifferent(), "120 bpm, 4-bar intro then an 8-bar loop then a 2-bar outro")
    assert [(each.id, each.end_s) for each in layout.sections] == [("s0", 8), ("loop", 24), ("s2", 28)]


def test_inputs_beside_a_request_count():
    layout = plan(Indifferent(), read_request("90 bpm, in D minor", duration_s=20), bpm=133)
    assert (layout.bpm, layout.key, layout.duration_s) == (133, "D minor", 20)


@pytest.mark.parametrize("inputs", [{}, {"bpm": 97}, {"lyrics": LYRICS}, {"events": "drop at 0:31, end with a sting"}])
def test_in_slow_cutting_every_cut_starts_a_section_or_carries_a_hit(inputs):
    cuts_s = (0.5, 7.04, 15.28, 15.8, 33.36, 41.92, 58.2, 77.0)
    layout = plan(Indifferent(), "", video=Footage(80.04, 25, tuple(map(Cut, cuts_s))), **inputs)
    assert layout.duration_s == 80.04 and layout.cuts_s == cuts_s and marked_s(layout) >= set(cuts_s)
    assert max(bends(layout)[:-1]) < 0.032


def test_a_short_clip_has_all_of_its_few_cuts_marked():
    assert marked_s(plan(Indifferent(), "", video=Footage(5, 16, (Cut(1.25), Cut(2.5625), Cut(4))))) >= {
        1.25,
        2.5625,
        4,
    }


@pytest.mark.parametrize("seed", range(3))
def test_in_fast_cutting_most_cuts_are_on_a_beat_or_a_half_beat(seed):
    footage = random_footage(random.Random(seed), (0.5, 2))
    layout = plan(Indifferent(), "", video=footage, seed=seed)
    played_s = np.concatenate([s.start_s + np.arange(2 * s.n_beats) * s.beat_s / 2 for s in BeatGrid(layout).spans])
    assert np.mean([abs(played_s - cut.time_s).min() < 0.05 for cut in footage.cuts]) >= 0.7


def test_a_cutters_own_tempo_is_found_and_the_strongest_cuts_start_sections():
    beats = np.cumsum(random.Random(1).choices([2, 3, 4], k=30))
    cuts = tuple(Cut(round(beat * 60 / 103 * 25) / 25, 0.5 if n in (9, 20) else 0.15) for n, beat in enumerate(beats))
    layout = plan(Indifferent(), "", video=Footage(cuts[-1].time_s + 4.68, 25, cuts))
    assert layout.bpm == pytest.approx(103, abs=0.2)
    assert {cuts[9].time_s, cuts[20].time_s} <= {section.start_s for section in layout.sections}


def test_energy_follows_motion_and_pace_unless_the_prompt_says_otherwise():
    def energies(prompt, footage):
        sections = plan(Indifferent(), prompt, video=footage).sections
        return [mean_energy(next(each for each in sections if each.end_s > time_s)) for time_s in (7, 22, 38)]

    moving = Footage(45, 25, motion=(0.2,) * 15 + (12,) * 15 + (0.2,) * 15)
    busy = Footage(45, 25, tuple(Cut(15 + 0.6 * n) for n in range(26)))
    assert energies("", moving) == energies("", busy) == [0, 1, 0]
    assert energies("quiet from 0:18 to 0:26", moving)[1] == 0
