from dataclasses import replace

import pytest

from musiclayout.generation import check, rank

from ..songs import FULL, GROOVE, QUIET, section, song

RATE = 48_000


def test_a_faithful_take_is_reported_so(take):
    report = check(take)
    assert report.boundary_errors_s["s1"] == pytest.approx(0, abs=0.05)
    assert (report.energy_share, report.drums_share, report.repeats_share) == (1, 1, 1)
    assert report.heard_bpm == pytest.approx(120, abs=1)
    assert report.warnings() == []


def test_a_late_hit_is_measured(take):
    late = replace(take, waveform=take.waveform.roll(round(0.4 * RATE), 1))
    assert check(late).boundary_errors_s["s1"] == pytest.approx(0.4, abs=0.05)


def test_another_layout_ranks_below_and_unplanned_silence_last(take):
    other = song(
        section("a", 0, 8, "chorus", FULL),
        section("b", 8, 15, "intro", QUIET),
        section("c", 15, 30, "verse", GROOVE),
        bpm=100,
    )
    mismatched = replace(take, codes=replace(take.codes, layout=other))
    silent = replace(take, waveform=take.waveform.clone())
    silent.waveform[:, 14 * RATE : 16 * RATE] = 0
    assert rank([silent, mismatched, take]) == [take, mismatched, silent]
    assert check(silent).unplanned_silence_s == pytest.approx(2, abs=0.1)
    assert "tempo" in check(mismatched).warnings()[-1]
