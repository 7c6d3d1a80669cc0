from dataclasses import replace

import pytest

from musiclayout.generation import check, compose, plan, rank, render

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


def test_on_ace_step_a_boundary_is_on_the_nearest_code_and_its_error_is_reported(ace_step):
    def with_hit_at(time_s):
        return song(section("a", 0, time_s, "intro", QUIET), section("b", time_s, time_s + 4, "chorus", FULL))

    assert [ace_step.code_spans(with_hit_at(time_s))[1].start for time_s in (42, 42.09, 42.11)] == [210, 210, 211]
    noise = render(ace_step, *compose(ace_step, "pop", with_hit_at(4.09)))
    assert noise.latents.shape[0] == 5 * len(noise.codes.indices) == 205
    noise.waveform[:, : 4 * RATE] *= 0.05  # random weights have no sections, so put a change where the code starts
    assert check(noise).boundary_errors_s["b"] == pytest.approx(-0.09, abs=0.03)


@pytest.mark.parametrize("duration_s", [10, 20, 30, 60])
def test_short_cues_play_to_their_end(mini, duration_s):
    layout = plan(mini, "hopeful pop", duration_s=duration_s)
    assert check(render(mini, *compose(mini, "hopeful pop", layout))).unplanned_silence_s <= 1
