import pytest

from musiclayout.layout import MAX_SECTIONS, parse_layout, to_text
from musiclayout.midi.extraction import extract_layout
from musiclayout.midi.reading import parse_midi

from .files import band, control, marker, metre, midi, note, program, tempo

FORM = ["intro", "verse", "chorus", "verse", "chorus", "bridge", "chorus", "outro"]
STARTS = [16 * index for index in range(8)]


def layout_of(*tracks, **options):
    return extract_layout(parse_midi(midi(*tracks)), **options)


def starts(layout):
    return [section.start_s for section in layout.sections]


def labels(layout):
    return [section.label for section in layout.sections]


def later(events, beats, stretch=1):
    return [(beat * stretch + beats, data) for beat, data in events]


def test_a_song_gives_its_form_tempo_key_and_metre():
    layout = layout_of(band())
    assert (starts(layout), layout.duration_s, labels(layout)) == (STARTS, 128, FORM)
    assert [section.family[-1] for section in layout.sections] == list("01212324")
    assert [layout.variation_of(section) for section in layout.sections[3:6]] == ["same", "same", "unique"]
    assert (layout.bpm, layout.key, layout.time_signature) == (120, "C major", "4/4")
    assert layout == layout_of(band())
    assert starts(parse_layout(to_text(layout))) == STARTS


def test_roles_have_register_density_and_energy():
    intro, _, chorus, *_ = layout_of(band()).sections
    assert list(map(str, intro.roles)) == ["acoustic_piano:mid:sparse:low"]
    assert set(map(str, chorus.roles)) == {
        "acoustic_piano:mid:sparse:high",
        "strings:high:sparse:high",
        "bass:low:med:high",
        "woodwind:high:med:high",
        "drums:low:med:high",
    }


def test_a_pickup_is_no_role_and_a_low_volume_lowers_the_energy():
    intro, _, chorus, *_ = layout_of([control(0, 1, 7, 30)], [*band(), *note(31.5, 0.5, 79, 2)]).sections
    assert [role.instrument for role in intro.roles] == ["acoustic_piano"]
    assert {role.instrument: role.energy for role in chorus.roles}["bass"] == "med"


def test_a_repeat_in_another_key_stays_in_its_family():
    layout = layout_of(band(transposed={6: 2}))
    assert layout.prototype_of(layout.sections[6]) == layout.sections[2]


def test_a_repeat_with_other_instruments_is_a_variation():
    changes = [program(channel, sound, 95.9) for channel, sound in enumerate((18, 33, 65))]
    layout = layout_of(changes, band("iABAo"))
    assert layout.sections[3].family == layout.sections[1].family
    assert layout.variation_of(layout.sections[3]) == "light_var"


def test_an_immediate_repeat_is_one_section():
    assert starts(layout_of(band("iAABo"))) == [0, 16, 48, 64]


def test_a_waltz_that_slows_down():
    layout = layout_of([metre(0, 3, 4), tempo(0, 90), tempo(144, 60)], band(bar_beats=3))
    assert starts(layout) == pytest.approx([0, 16, 32, 48, 64, 80, 96, 120], abs=0.01)
    assert (layout.bpm, layout.time_signature) == (90, "3/4")


@pytest.mark.parametrize(("bar_beats", "signature"), [(4, "4/4"), (3, "3/4")])
def test_bars_are_found_when_the_file_does_not_know_them(bar_beats, signature):
    layout = layout_of([metre(0, 1, 4)], later(band(bar_beats=bar_beats), 1.4))
    assert starts(layout)[1:] == pytest.approx([0.7 + start * bar_beats / 4 for start in STARTS[1:]], abs=0.02)
    assert layout.time_signature == signature


def test_the_tempo_is_found_when_the_notes_ignore_the_files():
    layout = layout_of(later(band(), 0, stretch=120 / 103))
    assert layout.bpm == pytest.approx(103, abs=0.1)
    assert starts(layout) == pytest.approx([start * 120 / 103 for start in STARTS], abs=0.1)


def test_long_silences_are_rests():
    layout = layout_of(later(band("AB"), 16) + later(band("AB"), 96))
    assert [(section.start_s, section.end_s) for section in layout.sections] == [(8, 24), (24, 40), (48, 64), (64, 80)]


def test_a_lone_hit_is_not_part_of_the_rest_after_it():
    layout = layout_of(note(0, 0, 49, 9) + note(40, 0, 49, 9))
    assert (layout.sections[0].start_s, layout.sections[0].end_s) == (0, 2)


def test_markers_give_the_sections_unless_they_are_turned_off():
    names = {
        0: "Intro",
        20: "VERSE 1",
        64: "Pre-Chorus",
        70: "loopStart",
        96: "Verse 2",
        160: "Guitar solo",
        255: "End",
    }
    tracks = [marker(beat, text) for beat, text in names.items()], band()
    layout = layout_of(*tracks)
    assert (starts(layout), labels(layout)) == ([0, 10, 32, 48, 80], ["intro", "verse", "prechorus", "verse", "solo"])
    assert layout.prototype_of(layout.sections[3]) == layout.sections[1]
    assert layout_of(*tracks, use_markers=False) == layout_of(band())


def test_rehearsal_letters_give_families():
    layout = layout_of([marker(64 * index, text) for index, text in enumerate(["A", "B", "A'", "C"])], band())
    assert [section.family for section in layout.sections] == ["fam_0", "fam_1", "fam_0", "fam_2"]
    assert layout.variation_of(layout.sections[2]) != "same"


def test_what_markers_leave_unmarked_is_still_divided():
    assert starts(layout_of([marker(0, "Intro"), marker(36, "Verse")], band())) == [0, 18, *STARTS[2:]]


@pytest.mark.parametrize(
    "names",
    [
        {0: "Created by a sequencer", 4: "somebody@example.org", 8: "For a game"},
        {28: "loopStart", 200: "loopEnd"},
        {4 * bar: "CFGA"[bar % 4] for bar in range(64)},
    ],
    ids=["credits", "loop points", "chords"],
)
def test_other_markers_are_not_sections(names):
    assert layout_of([marker(beat, text) for beat, text in names.items()], band()) == layout_of(band())


def test_the_plain_algorithm_finds_changes_of_arrangement():
    layout = layout_of(band("iBiBo"), plain=True)
    assert starts(layout) == STARTS[:5]
    assert layout.sections[1].family == layout.sections[3].family != layout.sections[0].family


@pytest.mark.parametrize("plain", [False, True])
def test_one_note_and_drums_alone(plain):
    assert layout_of(note(0, 2, 60), plain=plain).duration_s == 1
    drums = layout_of([event for beat in range(200) for event in note(beat, 0, 36 + 2 * (beat % 2), 9)], plain=plain)
    assert drums.key is None and len(drums.families) == 1
    assert {str(role) for section in drums.sections for role in section.roles} == {"drums:low:med:med"}


def test_an_hour_of_short_sections_and_rests_stays_within_the_limits():
    beats = range(0, 7180, 24)
    notes = [event for beat in beats for event in note(beat, 4, 60 + beat % 7)]
    layout = layout_of([marker(beat, "Verse") for beat in beats], notes)
    assert 200 < len(layout.sections) <= MAX_SECTIONS and layout.duration_s == 3590
