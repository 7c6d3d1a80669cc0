from dataclasses import replace

import pytest
import torch

from musiclayout.audio.analysis.report import Finding
from musiclayout.audio.recording import Recording
from musiclayout.errors import MusicLayoutError
from musiclayout.generation import check, compose, plan, rank, render
from musiclayout.generation.ranking import explain_ranking
from musiclayout.layout import Role

from ..songs import FULL, GROOVE, QUIET, SONG, section, song

RATE = 48_000


def span(start_s, end_s):
    return slice(round(start_s * RATE), round(end_s * RATE))


def finding(report, name, measure):
    return next(each for each in report.sections if each.section.id == name).findings[measure]


def faults(report):
    return {(each.section.id, name) for each in report.sections for name, found in each.findings.items() if found.fails}


def changed(take, start_s, end_s, gain):
    waveform = take.waveform.clone()
    waveform[:, span(start_s, end_s)] *= gain
    return replace(take, waveform=waveform)


def with_section(name, **fields):
    return replace(SONG, sections=[replace(each, **fields) if each.id == name else each for each in SONG.sections])


def test_a_faithful_take_passes_each_measure_that_applies(take):
    report = check(take)
    assert 0.75 < report.score < 1 and [each.verdict for each in report.sections] == ["pass"] * 5
    assert finding(report, "s1", "start").values["error_s"] == pytest.approx(0, abs=0.05)
    assert finding(report, "s1", "instruments").values["heard"] == ["drums", "bass"]
    assert "synth_lead" in finding(report, "s1", "instruments").values["not_measurable"]
    assert "synth lead" in finding(report, "s1", "instruments").text
    assert finding(report, "s1", "tempo").values["bpm"] == pytest.approx(120, abs=1)
    assert finding(report, "s3", "likeness").values["likeness"] > 0.7
    assert finding(report, "s0", "start").verdict == finding(report, "s2", "likeness").verdict == "not measurable"


@pytest.mark.parametrize(("delay_s", "fails"), [(0.3, False), (1.5, True)])
def test_a_late_start_is_measured_and_costs(take, delay_s, fails):
    late = check(replace(take, waveform=take.waveform.roll(round(delay_s * RATE), 1)))
    start = finding(late, "s1", "start")
    assert start.values["error_s"] == pytest.approx(delay_s, abs=0.05) and "late" in start.text
    assert start.fails == fails and late.score < check(take).score - 0.05


@pytest.mark.parametrize(
    ("name", "roles", "words"),
    [("s2", GROOVE[:2], "drums heard, which the layout leaves out"), ("s0", GROOVE[::2], "no drums heard")],
)
def test_drums_against_the_layout_fail_that_section_alone(take, name, roles, words):
    report = check(take, with_section(name, roles=tuple(map(Role.parse, roles))))
    assert faults(report) == {(name, "instruments")} and words in report.warnings()[0]


def test_a_section_at_the_wrong_level_fails_and_not_those_that_it_is_compared_with(take):
    assert faults(check(changed(take, 18, 26, 0.05))) == {("s3", "level")}


def test_a_start_that_may_only_be_a_change_of_harmony_is_unsure_and_a_missing_entry_of_drums_fails(take):
    def start_of(roles):
        halves = section("a", 4, 8, "verse", roles), section("b", 8, 12, "chorus", FULL)
        return finding(check(take, song(*halves)), "b", "start").verdict

    assert (start_of(GROOVE), start_of(QUIET)) == ("unsure", "fail")


def test_a_repeat_of_other_music_fails(take):
    report = check(take, with_section("s2", family="a", variation="same"))
    assert ("s2", "likeness") in faults(report)


def test_another_tempo_fails_but_half_or_double_time_does_not(take):
    assert {("s1", "tempo"), ("s3", "tempo")} <= faults(check(take, replace(SONG, bpm=100)))
    assert not any(check(take, replace(SONG, bpm=bpm)).failing for bpm in (60, 240))


@pytest.mark.parametrize(("metre", "bpm"), [("6/8", 120), ("6/8", 90), ("12/8", 144), ("3/4", 150)])
def test_a_metre_in_threes_has_its_tempo_heard(mini, metre, bpm):
    layout = song(section("a", 0, 16, "verse", GROOVE), bpm=bpm, time_signature=metre)
    tempo = finding(check(render(mini, *compose(mini, "folk", layout))), "a", "tempo")
    assert tempo.verdict == "pass" and tempo.values["bpm"] == pytest.approx(bpm, rel=0.03)


def test_a_dropout_fails_but_a_last_chord_may_die_away_and_gain_makes_no_difference(take):
    assert faults(check(changed(take, 14, 16, 0))) == {("s2", "silence")}
    assert not check(changed(take, 28, 30, 0)).failing
    assert check(changed(take, 0, 30, 0.01)).score == pytest.approx(check(take).score, abs=0.01)


def test_a_recording_that_ends_early_fails_from_there(take):
    report = check(Recording("cut", take.waveform[:, span(0, 15)], RATE), SONG)
    assert faults(report) == {("s2", "silence"), ("s3", "silence"), ("s4", "silence")}
    assert report.warnings()[-1] == "s3 chorus, s4 outro: the recording ends at 15.0 s"


def test_music_in_a_rest_fails_the_section_before_it(take):
    layout = with_section("s1", end_s=8)
    assert ("s1", "silence") in faults(check(take, layout))
    assert ("s1", "silence") not in faults(check(changed(take, 8, 12, 0), layout))


TIMES = torch.arange(30 * 16_000) / 16_000
NOISE = torch.randn(len(TIMES), generator=torch.Generator().manual_seed(0))
NOT_MUSIC = {
    "sine": 0.3 * torch.sin(2 * torch.pi * 440 * TIMES),
    "white noise": 0.1 * NOISE,
    "brown noise": 30 * torch.fft.irfft(torch.fft.rfft(NOISE) / (30 + torch.arange(len(TIMES) // 2 + 1))),
    "silence": 0 * NOISE,
}


@pytest.mark.parametrize("name", NOT_MUSIC)
def test_a_sine_noise_or_silence_fails_under_any_layout(name):
    recording = Recording(name, NOT_MUSIC[name][None], 16_000)
    for layout in (SONG, *(song(section("a", 0, 30, "verse", roles)) for roles in (QUIET, FULL))):
        report = check(recording, layout)
        assert report.score < 0.3 and len(report.failing) == len(layout.sections)


def test_a_repeat_over_one_held_chord_does_not_fail():
    chord = sum(0.1 * torch.sin(2 * torch.pi * hertz * TIMES) for hertz in (110, 220, 277, 330))
    groove = Recording("groove", (chord + 0.2 * NOISE * torch.exp(-30 * (TIMES % 0.5)))[None], 16_000)
    layout = song(*(section(f"s{start}", start, start + 15, "verse", GROOVE[::2], family="a") for start in (0, 15)))
    assert finding(check(groove, layout), "s15", "likeness").verdict == "not measurable"


@pytest.mark.parametrize(("roles", "fails"), [(QUIET, False), (FULL, True)])
def test_only_a_sparse_section_may_be_one_held_sound(take, roles, fails):
    waveform = take.waveform.clone()
    waveform[:, span(20, 30)] = 0.05 * torch.sin(2 * torch.pi * 220 * torch.arange(10 * RATE) / RATE)
    layout = song(section("a", 0, 20, "verse", FULL), section("b", 20, 30, "outro", roles))
    assert finding(check(replace(take, waveform=waveform), layout), "b", "silence").fails == fails


def test_lacking_drums_earns_nothing():
    sweep = Recording("sweep", 0.3 * torch.sin(2 * torch.pi * (100 + 20 * TIMES) * TIMES)[None], 16_000)
    report = check(sweep, song(section("a", 0, 30, "verse", QUIET)))
    assert report.score is None and report.as_data()["sections"][0]["verdict"] == "not measurable"
    with pytest.raises(MusicLayoutError, match="needs a layout"):
        check(sweep)


def test_takes_of_one_layout_differ_and_the_ranking_says_why(mini, take):
    batch = compose(mini, "calm piano", plan(mini, "calm piano", duration_s=30), takes=4)
    scores = [check(render(mini, codes)).score for codes in batch]
    assert max(scores) - min(scores) > 0.02
    broken = changed(take, 14, 16, 0)
    assert rank([broken, take]) == [take, broken]
    _, second, third = explain_ranking([("take", check(each)) for each in (take, broken, broken)])
    assert "on silence in s2 verse. Here: 2.0 s of unplanned silence" in second and "Level with" in third
    unrelated = check(take, song(section("a", 0, 30, "verse", FULL), bpm=100))
    assert "cannot be compared" in unrelated.why_behind(check(take), "it")


def test_a_further_measure_joins_the_score_and_the_verdict(take):
    report = check(take).with_measure("words", {"s2": Finding(0.1, "few words heard", fails=True)})
    assert report.warnings() == ["s2 verse: few words heard"] and report.score < check(take).score


def test_on_ace_step_a_boundary_is_on_the_nearest_code(ace_step):
    def with_hit_at(time_s):
        return song(section("a", 0, time_s, "intro", QUIET), section("b", time_s, time_s + 4, "chorus", FULL))

    assert [ace_step.code_spans(with_hit_at(time_s))[1].start for time_s in (42, 42.09, 42.11)] == [210, 210, 211]
    noise = render(ace_step, *compose(ace_step, "pop", with_hit_at(4.09)))
    assert noise.latents.shape[0] == 5 * len(noise.codes.indices) == 205
    assert check(noise).score < 0.3  # random weights make no music


@pytest.mark.parametrize("duration_s", [10, 20, 30, 60])
def test_short_cues_play_to_their_end(mini, duration_s):
    layout = plan(mini, "hopeful pop", duration_s=duration_s)
    report = check(render(mini, *compose(mini, "hopeful pop", layout)))
    assert max(each.findings["silence"].values["silence_s"] for each in report.sections) <= 1
