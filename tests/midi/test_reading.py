import struct

import pytest

from musiclayout.errors import MusicLayoutError
from musiclayout.layout import INSTRUMENTS, Key
from musiclayout.midi.extraction import extract_layout
from musiclayout.midi.instruments import PROGRAM_INSTRUMENTS
from musiclayout.midi.reading import MAX_MIDI_BYTES, parse_midi, read_midi

from .files import chunk, control, marker, meta, metre, midi, note, program, scale, sysex, tempo, track


def with_wrong_length(tracks, index, error):
    chunks = list(map(track, tracks))
    chunks[index] = struct.pack(">4sI", b"MTrk", len(chunks[index]) - 8 + error) + chunks[index][8:]
    return chunks


CLEAN = midi([tempo(0, 60)], scale())
RUNNING = [(0, b"\x90\x3c\x64"), meta(0.5, 1, b"text")]
RUNNING += [(1, b"\x3c\x00")] + [(beat, bytes([data[1], data[2]])) for beat, data in scale()[2:]]
SAME_AS_CLEAN = {
    "type 0": midi([tempo(0, 60), *scale()], file_type=0),
    "type 2": midi([tempo(0, 60), *scale()[:8]], [(beat - 4, data) for beat, data in scale()[8:]], file_type=2),
    "RIFF": b"RIFF" + struct.pack("<I", len(CLEAN) + 12) + b"RMIDdata" + struct.pack("<I", len(CLEAN)) + CLEAN,
    "MacBinary": bytes(128) + CLEAN,
    "SMPTE": midi([tempo(0, 60)], scale(), division=(256 - 24) << 8 | 20),
    "unknown chunk": midi([tempo(0, 60)], chunk(b"XFIH", b"MTrk\xff\xff"), scale()),
    "running status across a meta event": midi([tempo(0, 60)], RUNNING),
    "tempo in a later track": midi(scale(), [tempo(0, 60)]),
    "two tempos on one tick": midi([tempo(0, 200)], [tempo(0, 90), tempo(0, 60), *scale()]),
    "tempo of zero": midi([tempo(0, 60), meta(1, 0x51, bytes(3))], scale()),
    "key mode 255": midi([tempo(0, 60), meta(0, 0x59, [0, 255])], scale()),
    "Latin-1": midi([tempo(0, 60), meta(0, 6, "Intró".encode("latin-1"))], scale()),
    "Shift JIS": midi([tempo(0, 60)], [meta(0, 3, "ピアノ".encode("shift_jis")), *scale()]),
    "karaoke": midi([tempo(0, 60), meta(0, 1, b"@KMIDI KARAOKE FILE"), meta(1, 5, b"la")], scale()),
    "padding": CLEAN + b"\x1a" * 40,
    "overstated length": midi([tempo(0, 60)], b"MTrk\x00\x00\x10\x00" + track(scale())[8:]),
    **{
        f"track {index + 1} off by {error:+}": midi(*with_wrong_length([[tempo(0, 60)], scale()], index, error))
        for index in (0, 1)
        for error in (-5, -2, -1, 1, 2, 40)
    },
    "notes in a first track that is too long": midi(*with_wrong_length([scale(), [tempo(0, 60)]], 0, 2)),
    "a byte between tracks": midi(track([tempo(0, 60)]) + b"\0", scale()),
    "overlong last delta": midi([tempo(0, 60)], chunk(b"MTrk", track(scale())[8:-4] + b"\xff" * 9 + b"\x7f\xff\x2f\0")),
    "padded delta": midi([tempo(0, 60)], chunk(b"MTrk", b"\x80" * 4 + track(scale())[8:])),
    "no end of track": midi([tempo(0, 60)], chunk(b"MTrk", track(scale())[8:-4])),
    "events long after the last note": midi([tempo(0, 60), marker(9000, "x")], scale()),
}


@pytest.mark.parametrize("kind", SAME_AS_CLEAN)
def test_an_awkward_file_gives_the_notes_of_a_clean_one(kind):
    song = parse_midi(SAME_AS_CLEAN[kind])
    assert song.notes["pitch"].tolist() == [60, 62, 64, 65, 67, 69, 71, 72]
    assert song.notes["start_s"] == pytest.approx(range(8)) == song.notes["start_beat"]
    assert song.duration_s == pytest.approx(8)
    assert extract_layout(song) == extract_layout(parse_midi(CLEAN))


def test_tempo_changes_and_odd_metres():
    conductor = [
        metre(0, 3, 4),
        tempo(0, 60),
        metre(3, 5, 8),
        tempo(3, 120),
        marker(3, "Verse"),
        meta(0, 0x59, [253, 1]),
    ]
    song = parse_midi(midi(conductor, scale()))
    assert song.bar_starts_beat.tolist() == [0, 3, 5.5]
    assert song.bar_starts_s.tolist() == [0, 3, 4.25]
    assert (song.duration_s, song.tempo_map.beats(5.5)) == (5.5, 8)
    assert (song.markers[0].time_s, song.markers[0].text, song.declared_key) == (3, "Verse", Key(0, True))


def test_a_program_change_starts_another_part():
    notes = parse_midi(midi([program(0, 24), *scale()[:8], program(0, 73, beat=4), *scale()[8:]])).notes
    assert (notes["program"].tolist(), notes["part"].tolist()) == ([24] * 4 + [73] * 4, [0] * 4 + [1] * 4)


@pytest.mark.parametrize(
    ("setup", "drum_channels"),
    [
        ([], {9}),
        ([sysex(0, "41 10 42 12 40 11 15 02 18 f7"), sysex(0, "41 10 42 12 40 10 15 00 1b f7")], {0}),
        ([control(0, 10, 0, 127), program(10, 0)], {9, 10}),
        ([sysex(0, "43 10 4c 08 0a 07 01 f7")], {9, 10}),
        ([control(0, 9, 0, 0), program(9, 0)], {9}),
    ],
    ids=["GM", "GS", "XG bank", "XG part mode", "bank 0 on channel 10"],
)
def test_drum_channels(setup, drum_channels):
    notes = parse_midi(midi(setup, scale(0), scale(9), scale(10))).notes
    assert set(notes["channel"][notes["is_drum"]]) == drum_channels


def test_ports_have_their_own_programs():
    notes = parse_midi(midi([program(0, 40), *scale()], [meta(0, 0x21, [1]), program(0, 56), *scale()])).notes
    assert set(zip(notes["channel"], notes["program"], strict=True)) == {(0, 40), (16, 56)}


def test_notes_end_as_a_synthesiser_ends_them():
    (on, off), (again, last) = note(0, 1, 60), note(1, 1, 60)
    hanging, lost_end = note(2, 1, 64)[0], note(0, 1, 67)[0]
    notes = parse_midi(midi([on, again, off, last, hanging, lost_end, *note(2, 1, 67), *note(3, 1, 67)])).notes
    expected = [(60, 0, 1), (60, 1, 2), (64, 2, 4), (67, 0, 3), (67, 2, 3), (67, 3, 4)]
    assert sorted(notes[["pitch", "start_beat", "end_beat"]].tolist()) == expected


def test_a_file_without_notes_is_read_but_has_no_layout():
    song = parse_midi(midi([tempo(0, 90)]))
    assert (len(song.notes), song.duration_s) == (0, 0)
    with pytest.raises(MusicLayoutError, match="has no notes"):
        extract_layout(song)
    with pytest.raises(MusicLayoutError, match="has no notes that last"):
        extract_layout(parse_midi(midi(note(40, 0, 60))))


REFUSED = {
    "not a MIDI file": b"ID3 a song",
    "cut short: track 2": CLEAN[:-20],
    "no tracks": CLEAN[:14],
    "time division": midi(scale(), division=0),
    "before any status byte": midi([(0, b"\x3c\x64")]),
    "middle of an event": midi(chunk(b"MTrk", b"\x00\xff\x01\x7fshort")),
    "is too large": midi(chunk(b"MTrk", b"\xff" * 9 + b"\x7f" + track(scale())[9:])),
    "limit of an hour": midi(note(0, 7300, 60)),
    "bars, over the limit": midi([tempo(0, 60e6), *note(0, 500_000, 60)]),
    "limit of 16 MB": CLEAN + bytes(MAX_MIDI_BYTES),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, message):
    (tmp_path / "bad.mid").write_bytes(REFUSED[message])
    with pytest.raises(MusicLayoutError, match=rf"bad\.mid: .*{message}"):
        read_midi(tmp_path / "bad.mid")


def test_the_programs_cover_every_category():
    assert {*PROGRAM_INSTRUMENTS, "drums"} == set(INSTRUMENTS)
    assert [PROGRAM_INSTRUMENTS[n] for n in (0, 30, 39, 65, 119)] == [
        "acoustic_piano",
        "electric_guitar",
        "bass",
        "sax",
        "reverse_cymbal",
    ]
