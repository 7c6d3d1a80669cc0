"""Music under a clip's own sound, as audio or as the clip itself."""

import logging
from dataclasses import replace
from pathlib import Path

import torch
from torch.nn import functional

from ..audio.editing.ducking import mixed_under, stereo_or_more
from ..audio.editing.gain_curves import with_gain
from ..audio.editing.level import fade_out
from ..audio.editing.loudness import curve_to_target, measure
from ..audio.files import read_audio
from ..audio.metadata import MarkedAudio, Metadata
from ..audio.soundtrack import Clip, probe_clip
from ..layout.time import clock
from .export import at_rate, ducked_spans_s
from .export_settings import AUTO, KEEP, ExportSettings, read_loudness
from .songs import AnySong, audio_of, open_song

log = logging.getLogger(__name__)
_FADE_S, _SAME_LENGTH_S = 1.0, 0.1


def mix_under(
    music: AnySong,
    clip: Clip | str | Path | None = None,
    sound: MarkedAudio | None = None,
    settings: ExportSettings | None = None,
    music_lufs: float | str = AUTO,
) -> MarkedAudio:
    """The music ducks wherever the clip has a voice. The mix lasts as long as the picture, or else as the longer sound.

    `clip` is a video or a recording, and `sound` replaces its own. `music_lufs` is the music's level between voices.
    `settings.lufs` is for the whole mix, which AUTO leaves as it is.
    """
    settings, wanted = settings or ExportSettings(), read_loudness(music_lufs)
    audio = at_rate(audio_of(open_song(music)), settings.sample_rate, is_lossy=True)
    rate, spans_s = audio.sample_rate, ducked_spans_s(audio, settings)
    clip = probe_clip(Path(clip)) if isinstance(clip, str | Path) else clip
    if clip and clip.has_sound and not sound:
        samples, own_rate = read_audio(clip.path)
        sound = MarkedAudio(torch.from_numpy(samples), own_rate)
    if picture_s := clip.picture_s if clip else None:
        audio = _fitted(audio, picture_s)
    if wanted == KEEP:
        wanted = measure(stereo_or_more(audio.waveform), rate).lufs
    mix = mixed_under(
        audio, sound and audio_of(sound), spans_s, settings.duck_db, None if isinstance(wanted, str) else wanted
    )
    if picture_s:
        mix = functional.pad(mix, (0, round(picture_s * rate) - mix.shape[1]))
    if not isinstance(settings.lufs, str):
        mix = with_gain(mix, curve_to_target(measure(mix, rate), settings.lufs, None))
    markers = tuple(marker for marker in audio.metadata.markers if marker.start_s * rate < mix.shape[1])
    return MarkedAudio(mix, rate, Metadata(markers, tags=audio.metadata.tags))


def _fitted(music: MarkedAudio, picture_s: float) -> MarkedAudio:
    """A loop plays on for as long as the picture. Music that outlasts the picture fades out with it."""
    waveform, n_samples = music.waveform, round(picture_s * music.sample_rate)
    if (loop := music.loop) and waveform.shape[1] < n_samples:
        rounds = waveform[:, loop.start : loop.stop].repeat(1, n_samples // len(loop) + 1)
        waveform = torch.cat([waveform[:, : loop.start], rounds], 1)
    elif abs(music.duration_s - picture_s) > _SAME_LENGTH_S:
        log.warning(
            "The music lasts %s and the picture %s. To make it fit, cut it to that length first.",
            *map(clock, (music.duration_s, picture_s)),
        )
    if waveform.shape[1] - n_samples > _SAME_LENGTH_S * music.sample_rate:
        waveform = fade_out(waveform[:, :n_samples].clone(), min(round(_FADE_S * music.sample_rate), n_samples // 2))
    return MarkedAudio(waveform, music.sample_rate, replace(music.metadata, loop_s=None))
