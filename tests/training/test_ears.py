import struct
from ctypes.util import find_library

import numpy as np
import pytest
import soundfile
import torch

from musiclayout.audio.analysis import hear
from musiclayout.audio.analysis.bands import N_MELS, RATE, band_powers, total_power
from musiclayout.audio.analysis.networks import load_ears
from musiclayout.evaluation.experiments import ears as experiment
from musiclayout.midi.synthesis import default_soundfont
from musiclayout.training.ears.__main__ import main
from musiclayout.training.ears.arranging import track_changes
from musiclayout.training.ears.corpus import Corpus
from musiclayout.training.ears.effects import detuned
from musiclayout.training.ears.mixing import Mixer
from musiclayout.training.ears.modules import play_module
from musiclayout.training.ears.multitrack import BASS, DRUMS, Grid, Track, analysed
from musiclayout.training.ears.productions import play_production
from musiclayout.training.ears.scores import Studio
from musiclayout.training.ears.sounds import SoundFont

needs_players = pytest.mark.skipif(
    not (find_library("fluidsynth") and find_library("openmpt")), reason="needs libfluidsynth and libopenmpt"
)


def module_bytes():
    """A ProTracker module at 125 bpm: four bars of bass, twice, and then with a noise on every beat, twice."""
    noise = np.random.default_rng(0).uniform(-120, 120, 1000) * np.linspace(1, 0, 1000)
    samples = [noise, 100 * np.sin(2 * np.pi * np.arange(3840) / 128)]
    headers = b"".join(struct.pack(">22sHBBHH", b"", len(each) // 2, 0, 64, 0, 1) for each in samples + [[]] * 29)
    patterns = np.zeros((2, 64, 4, 2), ">u2")  # a cell is a period and a sample's number
    patterns[:, ::4, 0] = [(period, 2 << 12) for period in np.repeat([428, 381, 339, 320], 4)]
    patterns[1, ::4, 1] = 428, 1 << 12
    song = struct.pack(">BB128s4s", 4, 127, bytes([0, 0, 1, 1]), b"M.K.")
    return bytes(20) + headers + song + patterns.tobytes() + np.concatenate(samples).astype(np.int8).tobytes()


def test_a_section_starts_where_the_tracks_change_and_not_at_a_break_of_one_bar():
    playing = np.ones((32, 5), bool)
    playing[:8, :2] = playing[15, 0] = playing[24:, 4] = False
    changes = track_changes(playing)
    assert (changes[8], changes[24]) == pytest.approx((0.4, 0.2))
    assert np.nonzero(changes >= 0.3)[0].tolist() == [8]


def test_a_mixs_beats_are_on_its_attacks_through_every_arrangement_and_change_of_tempo():
    beats_s = torch.arange(129) * 0.47
    clicks = np.zeros(round(128 * 0.47 * RATE), np.float32)
    clicks[(beats_s[:-1] * RATE).round().long()] = 1
    piece = analysed(Grid(beats_s, torch.arange(0, 129, 4), torch.zeros(0)), [Track(clicks, DRUMS)])
    mixer = Mixer(Corpus({"midi": [piece]}, torch.zeros(10, piece.bands.shape[2])))
    errors = []
    for seed in range(30):
        mix = mixer.music(1000, np.random.default_rng(seed))
        power = total_power(mix.bands).numpy()
        for beat in mix.beats[1:-1]:
            if mix.playing[round(beat), DRUMS] == 1:
                near = np.arange(round(beat) - 2, round(beat) + 3)
                errors.append(near[power[near].argmax()] - beat)
    assert len(errors) > 500 and abs(np.mean(errors)) < 0.2 and np.quantile(np.abs(errors), 0.95) < 1


@needs_players
def test_a_productions_kick_strikes_its_downbeats_and_its_bass_is_labelled():
    studio = Studio([SoundFont(default_soundfont())], [])
    grid, tracks = play_production(studio, np.random.default_rng(0))
    kick = np.square(tracks[0].samples)
    for line in (grid.beats_s[grid.downbeats[1:-1]] * RATE).long().tolist():
        assert kick[line : line + 400].sum() > 2 * kick[line - 400 : line].sum()
    assert tracks[0].family == DRUMS
    bass = next(track.samples for track in tracks if track.family == BASS)
    power = np.abs(np.fft.rfft(bass)) ** 2
    assert power[np.fft.rfftfreq(len(bass), 1 / RATE) < 500].sum() > 0.5 * power.sum()


def test_detuning_moves_a_note_by_so_many_semitones():
    bands = band_powers(torch.sin(2 * torch.pi * 440 * torch.arange(RATE) / RATE))
    assert detuned(bands, 2)[25, N_MELS:].argmax() == bands[25, N_MELS:].argmax() + 2


@needs_players
def test_a_module_gives_its_beats_and_its_instruments_apart(tmp_path):
    (tmp_path / "song.mod").write_bytes(module_bytes())
    grid, (bass, drums) = play_module(tmp_path / "song.mod")
    assert grid.beats_s.numpy() == pytest.approx(0.48 * np.arange(65), abs=0.004)
    assert grid.downbeats.tolist() == list(range(0, 65, 4))
    assert (bass.family, drums.family) == (BASS, DRUMS)
    assert np.argmax(drums.samples != 0) / RATE == pytest.approx(32 * 0.48, abs=0.004)


@needs_players
def test_the_recipe_learns_from_folders_and_is_not_run_twice(tmp_path, capsys):
    (tmp_path / "song.mod").write_bytes(module_bytes())
    soundfile.write(tmp_path / "kick.wav", np.sin(np.arange(4000) / 9), RATE)
    folders = [each for name in ("modules", "drums", "speech") for each in (f"--{name}", str(tmp_path))]
    command = [str(tmp_path / "run"), *folders, "--arranged", "2", "--productions", "1"]
    command += ["--songs", "4", "--section-steps", "3"]
    main([*command, "--frame-steps", "25"])
    weights = tmp_path / "run" / "ears.safetensors"
    _, tracks = play_module(tmp_path / "song.mod")
    hearing = hear(torch.from_numpy(sum(track.samples for track in tracks))[None], RATE, load_ears(weights))
    assert hearing.families(16, 28)["drums"].chance > hearing.families(0, 14)["drums"].chance + 0.2
    trained = weights.read_bytes()
    main([*command, "--frame-steps", "25"])
    assert weights.read_bytes() == trained
    with pytest.raises(SystemExit):
        main([*command, "--frame-steps", "26"])
    assert "frame_steps was 25, not 26" in capsys.readouterr().err


@needs_players
def test_the_experiment_scores_a_source_beside_its_baselines(tmp_path):
    (tmp_path / "song.mod").write_bytes(module_bytes())
    tables = experiment.run([("songs", experiment.references.from_modules(tmp_path))], load_ears())
    pulse, sections, playing, _ = (table.as_data()["rows"] for table in tables)
    assert list(pulse) == ["songs", "songs, librosa"] and list(sections) == ["songs", "songs, self-similarity"]
    assert sections["songs"]["boundary_f_0.5s"]["mean"] > 0.6 and playing["songs"]["drums"]["mean"] > 0.85
