from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from musiclayout.layout import LABELS, Layout, LayoutError, Marker, Role, Section, Timebase, parse_layout, to_json
from musiclayout.layout.edits import change_intensity, change_roles
from musiclayout.layout.form import rewrite_form
from musiclayout.layout.region import Region, split_at
from musiclayout.layout.retiming import fit_to_length, set_metadata
from musiclayout.layout.steady_tempo import steadied
from musiclayout.models.mini.grid import BeatGrid

STRINGS = "strings:mid:sparse:high synth_strings:high:sparse:high"
BAND = "strings:mid:med:med strings:high:sparse:low bass:low:med:high drums:low:dense:high"


def section(name, start_s, end_s, label, roles, **fields):
    return Section(name, start_s, end_s, label, tuple(map(Role.parse, roles.split())), **fields)


SONG = Layout(
    (
        section("s0", 0, 16, "intro", STRINGS),
        section("s1", 16, 64, "verse", BAND, lyrics="one\ntwo\nthree\nfour", prompt="half-time"),
        section("s2", 64, 112, "chorus", BAND, family="fam_1", lyrics="oh"),
        section("s3", 112, 160, "chorus", BAND, family="fam_1", lyrics="oh"),
        section("s4", 160, 208, "chorus", BAND, family="fam_1", variation="light_var"),
        section("s5", 208, 240, "outro", STRINGS),
    ),
    bpm=120,
    time_signature="4/4",
)
NO_TEMPO = replace(SONG, bpm=None, time_signature=None)


def spans(layout):
    return [(each.label, each.start_s, each.end_s) for each in layout.sections]


def roles(section):
    return " ".join(map(str, section.roles))


def played_bpms(layout):
    return [60 / span.beat_s for span in BeatGrid(replace(layout, key="C major")).spans]


def changed_ids(layout):
    return [each.id for each in layout.sections if each not in SONG.sections]


def test_the_papers_first_edit_replaces_the_roles_of_the_first_eleven_seconds():
    edited = change_roles(SONG, "set", "drums:low:dense:high, bass:low:sparse:high", Region(end="0:11"))
    assert spans(edited)[:2] == [("intro", 0, 11), ("intro", 11, 16)]
    assert [roles(each) for each in edited.sections[:2]] == ["drums:low:dense:high bass:low:sparse:high", STRINGS]
    assert edited.sections[2:] == SONG.sections[1:]


def test_the_papers_second_edit_thins_a_range_and_keeps_its_instruments():
    edited = change_intensity(SONG, Region(start=142, end=196), density="sparse", energy="med")
    for each in edited.sections[2:-1]:
        is_inside = each.start_s >= 142 and each.end_s <= 196
        thinned = "strings:mid:sparse:med strings:high:sparse:med bass:low:sparse:med drums:low:sparse:med"
        assert roles(each) == (thinned if is_inside else BAND)
    assert [each.start_s for each in edited.sections] == [0, 16, 64, 112, 142, 160, 196, 208]


def test_the_papers_third_edit_keeps_the_prefix_and_the_length():
    edited = rewrite_form(SONG, 112, "Breakdown 8, bridge 8 bars; build 6s\nsolo, chorus, outro")
    assert edited.sections[:3] == SONG.sections[:3]
    assert spans(edited)[3:] == [
        ("breakdown", 112, 128),
        ("bridge", 128, 144),
        ("build", 144, 150),
        ("solo", 150, 180),
        ("chorus", 180, 210),
        ("outro", 210, 240),
    ]
    breakdown, *_, chorus, outro = edited.sections[3:]
    assert roles(breakdown) == "strings:mid:sparse:low strings:high:sparse:low"
    assert (chorus.family, roles(chorus), chorus.lyrics, roles(outro)) == ("fam_1", BAND, "oh", STRINGS)


@pytest.mark.parametrize(
    ("region", "expected"),
    [
        (Region("s1"), ["s1"]),
        (Region(" S0 ; Outro"), ["s0", "s5"]),
        (Region("fam_1"), ["s2", "s3", "s4"]),
        (Region("chorus", start="0:30", end="bar 81"), ["s2", "s3"]),
        (Region(start=15.996, end=64.004), ["s1"]),
    ],
)
def test_a_region_changes_only_what_it_names(region, expected):
    assert changed_ids(change_roles(SONG, "add", "sax:mid:med:med", region)) == expected


def test_an_added_role_replaces_the_one_in_its_register():
    edited = change_roles(SONG, "add", "strings:mid:dense:low | strings:low:med:med", Region("s0"))
    assert roles(edited.sections[0]) == "strings:mid:dense:low synth_strings:high:sparse:high strings:low:med:med"


def test_an_instrument_is_removed_in_one_register_or_all():
    verse = Region("verse")
    assert roles(change_roles(SONG, "remove", "Strings, drums", verse).sections[1]) == "bass:low:med:high"
    assert len(change_roles(SONG, "remove", "strings:high", verse).sections[1].roles) == 3


def test_a_section_that_loses_its_last_role_becomes_a_rest(caplog):
    edited = change_roles(SONG, "remove", "strings, bass, drums", Region("s1"))
    assert edited.sections == (SONG.sections[0], *SONG.sections[2:])
    assert change_roles(SONG, "remove", "strings, synth_strings", Region("s5")).duration_s == 208
    assert caplog.messages == [
        "No roles are left in s1, which leaves a rest.",
        "No roles are left in s5, which leaves a rest. A layout cannot end with a rest, so it now ends at 208 s.",
    ]


def test_an_edit_that_changes_nothing_says_so_and_cuts_nothing(caplog):
    assert change_roles(SONG, "remove", "sax", Region(start=20, end=30)) == SONG
    assert change_intensity(SONG, Region("s0"), energy="more") == SONG
    assert [message[:15] for message in caplog.messages] == ["Nothing changed"] * 2


def test_a_shift_stops_at_the_end_of_the_scale_and_spares_other_instruments():
    edited = change_intensity(SONG, Region("s1"), density="more", energy="less", instruments="drums, strings:high")
    assert roles(edited.sections[1]) == "strings:mid:med:med strings:high:med:low bass:low:med:high drums:low:dense:med"


def test_a_split_shares_out_the_lyrics_and_repeats_nothing():
    first, second = split_at(SONG, 28).sections[1:3]
    assert (first.id, first.lyrics, second.id, second.lyrics) == ("s1", "one", "s6", "two\nthree\nfour")
    assert second.prompt == "half-time"
    assert [each.family for each in split_at(SONG, 180).sections[4:6]] == ["fam_1", None]


@pytest.mark.parametrize(
    "edit",
    [
        lambda song: change_roles(song, "remove", "drums", Region(start=20.4, end=23.2)),
        lambda song: rewrite_form(song, 20.4, "build 1, chorus 4"),
    ],
)
def test_a_cut_between_two_beats_moves_to_one_and_keeps_the_tempo(edit, caplog):
    assert {round(bpm) for bpm in played_bpms(edit(set_metadata(SONG, bpm=110, keep_bars=True)))} == {110}
    assert caplog.messages[0] == "To keep the tempo steady, 0:20.4 was moved to the beat at 0:20.182."


def test_a_boundary_on_a_cut_stays_and_the_tempo_is_fitted_to_it():
    cue = replace(fit_to_length(replace(SONG, bpm=110), 40), cuts_s=(8.48,), timebase=Timebase(25))
    split = change_roles(cue, "remove", "drums", Region(start="frame 212"))
    assert max(played_bpms(split)) / min(played_bpms(split)) > 1.1
    steady = steadied(split)
    assert played_bpms(steady) == pytest.approx([steady.bpm] * len(split.sections), rel=0.006)
    assert 8.48 in [each.start_s for each in steady.sections] and steady.duration_s == 40
    assert abs(steady.bpm - 110) < 5 and steadied(steady) == steady


@settings(max_examples=60, deadline=None)
@given(st.floats(60, 180), st.floats(8, 230))
def test_one_cut_anywhere_leaves_a_tempo_that_is_steady(bpm, cut_s):
    steady = steadied(split_at(replace(SONG, bpm=bpm, cuts_s=(cut_s,)), cut_s))
    assert played_bpms(steady) == pytest.approx([steady.bpm] * len(steady.sections), rel=0.021)


@pytest.mark.parametrize(
    ("edit", "hit_s", "sting_s"),
    [
        (lambda song: change_roles(song, "remove", "drums", Region(start="01:00:30:00")), 40, 238),
        (lambda song: change_intensity(song, Region(end="frame 500"), energy="low"), 40, 238),
        (lambda song: rewrite_form(song, 16, "chorus 16, outro 4"), 40, 54),
        (lambda song: fit_to_length(song, 120), 20, 118),
        (lambda song: set_metadata(song, bpm=60), 40, 238),
        (lambda song: set_metadata(song, bpm=60, keep_bars=True), 80, 478),
    ],
)
def test_every_edit_keeps_the_hits_and_the_picture(edit, hit_s, sting_s):
    picture = {"timebase": Timebase(25, "01:00:00:00"), "cuts_s": (7,), "markers": (Marker(200, "title"),)}
    song = replace(SONG, hits=(Marker(40, "door"),), sting_s=238, **picture)
    edited = edit(song)
    assert (edited.hits, edited.sting_s) == ((Marker(hit_s, "door"),), sting_s)
    assert {name: getattr(edited, name) for name in picture} == picture
    under_a_clip = edit(replace(song, clip="a.mp4"))
    assert (under_a_clip.hits, under_a_clip.sting_s, under_a_clip.clip) == (song.hits, 238, "a.mp4")


def test_a_range_within_one_beat_is_cut_as_typed():
    assert spans(change_roles(SONG, "remove", "drums", Region(start=20, end=20.2)))[2] == ("verse", 20, 20.2)


def test_a_form_at_the_end_is_added_and_its_repeats_share_a_family():
    added = rewrite_form(SONG, "", "hook, verse 2, hook 4").sections[6:]
    assert [(each.end_s, each.family, each.lyrics) for each in added] == [
        (256, "fam_0", ""),
        (260, "fam_2", ""),
        (268, "fam_0", ""),
    ]


@pytest.mark.parametrize(
    ("after", "form", "ends_s"),
    [
        (16.7, "bridge 4, build 4", [24, 32]),
        (16, "build 5s, chorus 4, outro 4", [21, 28, 36]),
        (16, "build 0.5, chorus 4", [17, 24]),
        (200.7, "bridge, outro 4", [232, 240]),
    ],
)
def test_a_form_returns_to_the_bar_lines(after, form, ends_s):
    assert [each.end_s for each in rewrite_form(SONG, after, form).sections[-len(ends_s) :]] == ends_s


def test_a_form_keeps_to_the_bars_of_a_section_that_starts_on_a_cue():
    cued = replace(SONG, sections=(replace(SONG.sections[0], end_s=15.3), replace(SONG.sections[1], start_s=15.3)))
    assert spans(rewrite_form(cued, 15.3, "chorus 4"))[1] == ("chorus", 15.3, 23.3)


def test_a_new_section_joins_the_family_of_the_one_that_it_is_made_from():
    _, verse, chorus, repeat = rewrite_form(SONG, 64, "chorus 8, verse 8").sections
    assert (chorus.family, verse.family, repeat.family) == ("fam_1", "fam_0", "fam_0")


def test_a_second_layout_keeps_its_bars_and_gets_families_of_its_own():
    slow = Layout(SONG.sections[2:4], bpm=60)
    edited = rewrite_form(SONG, "1:31", slow)
    assert spans(edited)[2:] == [("chorus", 64, 91), ("chorus", 124, 148), ("chorus", 148, 172)]
    assert [each.family for each in edited.sections[2:]] == ["fam_1", "fam_0", "fam_0"]


def test_fitting_keeps_the_form_on_bars_and_ends_on_time():
    fitted = fit_to_length(SONG, 61.5)
    assert [each.end_s for each in fitted.sections] == [4, 18, 30, 42, 54, 61.5]
    assert fit_to_length(SONG, 61.5, whole_bars=True).duration_s == 62
    assert [each.end_s for each in fit_to_length(NO_TEMPO, 30).sections] == [2, 8, 14, 20, 26, 30]
    assert fit_to_length(SONG, 240) == SONG


@pytest.mark.parametrize(
    ("duration_s", "expected"),
    [(8, [("s0", 2), ("s2", 6), ("s5", 8)]), (4, [("s2", 2), ("s5", 4)]), (1, [("s2", 1)])],
)
def test_a_length_too_short_for_every_section_keeps_the_chief_ones(duration_s, expected, caplog):
    assert [(each.id, each.end_s) for each in fit_to_length(SONG, duration_s).sections] == expected
    assert "s1, s3, s4" in caplog.text


def test_fitting_keeps_a_short_rest_short():
    breath = replace(SONG, sections=(replace(SONG.sections[0], end_s=15.5), *SONG.sections[1:]))
    assert spans(fit_to_length(breath, 480))[:2] == [("intro", 0, 31.5), ("verse", 32, 128)]


def test_counting_bars_settles_the_metre():
    open_metre = replace(SONG, time_signature=None)
    assert fit_to_length(open_metre, 60).time_signature == "4/4"
    assert rewrite_form(open_metre, 16, "solo 4").time_signature == "4/4"
    assert change_intensity(open_metre, Region(start="bar 3"), energy="low").time_signature == "4/4"
    assert change_intensity(open_metre, Region(start="0:04"), energy="low").time_signature is None


def test_metadata_is_set_or_cleared_keeping_times_or_bars():
    assert set_metadata(SONG, bpm=None, time_signature=None) == NO_TEMPO
    assert set_metadata(SONG, bpm=135, key="f#m") == replace(SONG, bpm=135, key="F# minor")
    assert set_metadata(SONG, bpm=135, keep_bars=True).sections[0].end_s == 14.222
    assert set_metadata(SONG, time_signature="3/4", keep_bars=True).duration_s == 180


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda: change_roles(SONG, "remove", "strings, synth_strings, bass, drums"), "would leave no music"),
        (lambda: change_roles(SONG, "remove", "violin"), "Did you mean 'strings'"),
        (lambda: change_roles(SONG, "remove", " , "), "no roles to remove"),
        (lambda: change_roles(SONG, "add", "drums"), "needs four fields"),
        (lambda: change_intensity(SONG, Region("chorsu"), energy="low"), "Did you mean 'chorus'"),
        (lambda: change_intensity(SONG, Region("intro", start=20), energy="low"), "None of the chosen sections"),
        (lambda: change_intensity(SONG, Region(start=30, end=20)), r"end of the range \(20 s\)"),
        (lambda: change_intensity(SONG, Region(end="5:00")), "300 s is outside the layout. Accepted: 0 to 240 s"),
        (lambda: change_intensity(SONG, Region(end=float("nan"))), "outside the layout"),
        (lambda: change_intensity(SONG, energy="loud"), "Unknown energy 'loud'"),
        (lambda: rewrite_form(SONG, 16, ""), "form is empty"),
        (lambda: rewrite_form(SONG, 16, "brige 8"), "Did you mean 'bridge'"),
        (lambda: rewrite_form(SONG, 16, "8 bridge"), "Write a label, then bars or seconds"),
        (lambda: rewrite_form(SONG, 16, "bridge 0"), "above zero"),
        (lambda: rewrite_form(SONG, 16, "bridge, " * 300), "301 sections"),
        (lambda: rewrite_form(NO_TEMPO, 16, "bridge 8"), "needs a tempo"),
        (lambda: fit_to_length(SONG, float("inf")), "Accepted: 1 to 3600"),
        (lambda: fit_to_length(NO_TEMPO, 60, whole_bars=True), "need a tempo"),
        (lambda: set_metadata(SONG, bpm=None, keep_bars=True), "needs a tempo"),
    ],
)
def test_a_mistake_is_named(edit, message):
    with pytest.raises(LayoutError, match=message):
        edit()


@settings(max_examples=60, deadline=None)
@given(st.floats(30, 300), st.floats(50, 3600))
def test_any_fit_has_the_same_form_with_no_seam(bpm, duration_s):
    fitted = fit_to_length(replace(SONG, bpm=bpm), duration_s)
    assert [each.id for each in fitted.sections] == [each.id for each in SONG.sections]
    assert fitted.duration_s == round(duration_s, 3)
    for before, after in pairwise(fitted.sections):
        bars = after.start_s * bpm / 240
        assert before.end_s == after.start_s
        assert bars == pytest.approx(round(bars), abs=0.001)


@settings(max_examples=60, deadline=None)
@given(st.floats(30, 300), st.floats(0, 1), st.lists(st.sampled_from(LABELS), min_size=1, max_size=8))
def test_any_form_follows_the_prefix_with_no_seam(bpm, share, labels):
    song = set_metadata(SONG, bpm=bpm, keep_bars=True)
    after_s = share * song.duration_s
    edited = rewrite_form(song, after_s, ", ".join(labels))
    assert [each.label for each in edited.sections[-len(labels) :]] == labels
    assert edited.sections[-len(labels)].start_s == pytest.approx(after_s, abs=30 / bpm + 0.011)
    for each in edited.sections[len(edited.sections) - len(labels) + 1 :]:
        bars = each.start_s * bpm / 240
        assert bars == pytest.approx(round(bars), abs=0.002)
    assert all(before.end_s == after.start_s for before, after in pairwise(edited.sections))
    assert parse_layout(to_json(edited)) == edited
