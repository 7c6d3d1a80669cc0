import struct
from dataclasses import replace

import mido
import pytest
import soundfile
import torch

from musiclayout.audio.files import riff_chunks
from musiclayout.errors import MusicLayoutError
from musiclayout.generation import (
    ComposeSettings,
    compose,
    load_take,
    midi_of,
    plan,
    redo,
    render,
    save_take,
    take_file,
)

from ..songs import SHORT


@pytest.mark.parametrize("name", ["song.wav", "песня 1.FLAC"])
def test_a_take_comes_back_whole(take, tmp_path, name):
    save_take(take, tmp_path / name)
    loaded = load_take(tmp_path / name)
    assert soundfile.info(tmp_path / name).subtype == "PCM_24"
    assert (loaded.waveform - take.waveform).abs().max() <= 2**-24
    assert torch.equal(loaded.latents, take.latents) and torch.equal(loaded.codes.indices, take.codes.indices)
    assert (loaded.layout, loaded.settings, loaded.codes.settings) == (take.layout, take.settings, take.codes.settings)
    assert (loaded.gain, loaded.fingerprint, loaded.title) == (take.gain, take.fingerprint, take.title)

    save_take(loaded, tmp_path / f"again {name}")
    assert (tmp_path / f"again {name}").read_bytes() == (tmp_path / name).read_bytes()


def test_a_planned_take_is_redone_from_its_file(mini, tmp_path):
    layout = plan(mini, "pop at 133 bpm, 25 seconds, drop at 0:11")
    save_take(render(mini, *compose(mini, "pop", layout)), tmp_path / "song.wav")
    take = load_take(tmp_path / "song.wav")
    (new,) = redo(mini, take, layout, [layout.sections[-1].id])
    kept = round((layout.sections[-1].start_s - 0.11) * 48_000)
    assert torch.equal(new.waveform[:, :kept], take.waveform[:, :kept])


def test_wav_has_section_and_loop_markers(mini, tmp_path):
    save_take(render(mini, *compose(mini, "pop", SHORT, settings=ComposeSettings(loop=True))), tmp_path / "loop.wav")
    chunks = dict(riff_chunks((tmp_path / "loop.wav").read_bytes()[12:]))
    assert [cue[-1] for cue in struct.iter_unpack("<II4sIII", chunks[b"cue "][4:])] == [0, 192_000]
    assert [body[4:-1] for name, body in riff_chunks(chunks[b"LIST"][4:]) if name == b"labl"] == [
        b"s0 intro",
        b"s1 chorus",
    ]
    as_libsndfile_reads_it = soundfile.info(tmp_path / "loop.wav", verbose=True).extra_info
    assert "Loop Count   : 1" in as_libsndfile_reads_it and "End : 479999" in as_libsndfile_reads_it


def test_midi_has_the_length_the_markers_and_the_instruments(mini, take, tmp_path):
    (tmp_path / "song.mid").write_bytes(midi_of(mini, take))
    song = mido.MidiFile(tmp_path / "song.mid")
    assert song.length == pytest.approx(30, abs=1e-3)
    assert [each.text for each in song.tracks[0] if each.type == "marker"] == [s.label for s in take.layout.sections]
    assert {track.name.split()[0] for track in song.tracks[1:]} == {
        r.instrument for s in take.layout.sections for r in s.roles
    }


def test_files_that_hold_no_usable_take_are_refused(take, tmp_path, monkeypatch):
    soundfile.write(tmp_path / "plain.wav", take.waveform.T[:100], 48_000)
    (tmp_path / "text.wav").write_text("hello")
    save_take(take, tmp_path / "cut.wav")
    (tmp_path / "cut.wav").write_bytes((tmp_path / "cut.wav").read_bytes()[:-500])
    whole = take_file.take_bytes(take, ".wav")
    (tmp_path / "flipped.wav").write_bytes(whole[:-100] + bytes([whole[-100] ^ 1]) + whole[-99:])
    save_take(replace(take, latents=take.latents[:-1]), tmp_path / "uneven.wav")
    with monkeypatch.context() as patch:
        patch.setattr(take_file, "FORMAT_VERSION", 3)
        save_take(take, tmp_path / "future.wav")
    causes = {
        "plain": "holds no take",
        "text": "as audio",
        "cut": "damaged",
        "flipped": "damaged",
        "uneven": "damaged",
        "future": "version 3",
        "absent": "Cannot read",
    }
    for name, cause in causes.items():
        with pytest.raises(MusicLayoutError, match=cause):
            load_take(tmp_path / f"{name}.wav")
