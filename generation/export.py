"""Finished files: a song at a set loudness and sample rate, ducked under a voice, with its markers, loop and tags."""

import io
import logging
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soundfile
import torch
from torch import Tensor

from ..audio.editing.ducking import Span, ducking_curve, voice_spans_s
from ..audio.editing.gain_curves import with_gain
from ..audio.editing.level import gain_under_ceiling, peak
from ..audio.editing.loudness import CEILING_DBTP, Levels, curve_to_target, measure
from ..audio.encoding import LOSSY_SUFFIXES, WRITTEN_SUFFIXES, encode_audio
from ..audio.metadata import MarkedAudio
from ..audio.recording import LISTENING_RATE, read_for_listening
from ..audio.resampling import resample_looped
from ..errors import MusicLayoutError
from ..files import write_bytes
from ..layout import Layout
from .export_settings import AUTO, DEFAULT_LUFS, KEEP, SAMPLE_RATES, ExportSettings
from .songs import AnySong, OpenSong, audio_of, open_song, read_places
from .take import Take
from .take_file import take_bytes

log = logging.getLogger(__name__)
_TOLERANCE_LU = 0.3
_CODING_HEADROOM_DB, _MOST_CODINGS = 0.4, 4


@dataclass(frozen=True)
class Exported:
    data: bytes
    summary: str = ""  # such as "-16.0 LUFS, peak -1.2 dBTP", measured on what the file plays


def export(song: AnySong, path: str | Path, settings: ExportSettings | None = None) -> str:
    """Write WAV, FLAC, OGG or MP3, by the suffix, and return its loudness and peak. A file of that name is replaced."""
    check_export_suffix(path := Path(path))
    exported = export_bytes(open_song(song), path.suffix, settings or ExportSettings())
    write_bytes(path, exported.data)
    return exported.summary


def check_export_suffix(path: Path, *others: str) -> None:
    if path.suffix.lower() not in (accepted := (*WRITTEN_SUFFIXES, *others)):
        listed = f"{', '.join(accepted[:-1])} or {accepted[-1]}"
        raise MusicLayoutError(f"Cannot write {path}: its name must end in {listed}.")


def save_bytes(song: OpenSong, suffix: str, settings: ExportSettings) -> Exported:
    """A file to work on, with its take or layout inside. If its sound is to change, it is an export instead."""
    if settings.may_change_sound or suffix.lower() in LOSSY_SUFFIXES:
        exported = export_bytes(song, suffix, settings)
        remark = "; a finished file, with no take to redo" if isinstance(song, Take) else ""
        return replace(exported, summary=exported.summary + remark)
    if isinstance(song, Take):
        return Exported(take_bytes(song, suffix, settings.tags))
    metadata = replace(song.metadata, tags={**song.metadata.tags, **settings.tags})
    waveform = song.waveform * gain_under_ceiling(song.waveform, 1)  # a decoded MP3 is often over full scale
    return Exported(encode_audio(waveform.numpy(), song.sample_rate, suffix, metadata))


def export_bytes(song: OpenSong, suffix: str, settings: ExportSettings) -> Exported:
    """The file holds no take and no layout, and so no prompt."""
    master = _Master(song, suffix, settings, {})
    ceiling_dbtp, make_up_lu = master.ceiling_dbtp, 0.0
    for _ in range(_MOST_CODINGS):
        curve_db = master.curve(ceiling_dbtp, make_up_lu)
        data, levels = master.encoded(master.audio.waveform, curve_db), master.levels.after(curve_db)
        if not master.is_lossy:
            break
        # Lossy coding moves the peaks, and takes some treble.
        decoded, rate = soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)
        planned, levels = levels, measure(torch.from_numpy(decoded).T.contiguous(), rate)
        over_db, lost_lu = levels.peak_dbtp - CEILING_DBTP + 0.1, planned.lufs - levels.lufs
        if master.lufs is None or not (over_db > 0 or abs(lost_lu - make_up_lu) > _TOLERANCE_LU):
            break
        ceiling_dbtp, make_up_lu = min(ceiling_dbtp, planned.peak_dbtp - over_db), lost_lu
    if master.lufs is not None and master.meets_after_ducking and -math.inf < levels.lufs < master.lufs - _TOLERANCE_LU:
        log.warning("Its peaks keep this audio from reaching %g LUFS. Ask for less.", master.lufs)
    return Exported(data, summary_of(levels))


def export_stems(
    take: Take, stems: Mapping[str, Tensor], suffix: str, settings: ExportSettings
) -> Iterator[tuple[str, bytes]]:
    """Each gets the gain that their sum needs, so they still add up. With AUTO, they add up to the take itself."""
    master = _Master(take, suffix, replace(settings, lufs=KEEP) if settings.lufs == AUTO else settings, stems)
    curve_db = master.curve(master.ceiling_dbtp)
    for name, stem in master.stems.items():
        yield name, master.encoded(stem, curve_db)


def summary_of(levels: Levels) -> str:
    return f"{levels.lufs:.1f} LUFS, peak {levels.peak_dbtp:.1f} dBTP" if levels.lufs > -math.inf else "silent"


def at_rate(audio: MarkedAudio, rate: int | None, is_lossy: bool) -> MarkedAudio:
    """Without a `rate` it keeps its own, unless lossy coding needs a usual one."""
    if not rate and is_lossy:
        rate = next((each for each in SAMPLE_RATES if not each % audio.sample_rate), None)
        rate = rate or next((each for each in SAMPLE_RATES if not audio.sample_rate % each), SAMPLE_RATES[-1])
    rate, metadata = rate or audio.sample_rate, audio.metadata
    if loop := audio.loop:  # on whole samples, so that its ends round as the waveform's do
        metadata = replace(metadata, loop_s=(loop.start / audio.sample_rate, loop.stop / audio.sample_rate))
    return MarkedAudio(resample_looped(audio.waveform, audio.sample_rate, rate, loop), rate, metadata)


def ducked_spans_s(audio: MarkedAudio, settings: ExportSettings) -> list[Span]:
    spans_s = read_places(settings.duck_at, audio.metadata.layout, audio.duration_s, settings.fps)
    if not (voice := settings.voice):
        return spans_s
    if isinstance(voice, MarkedAudio):
        speaks_s = voice_spans_s(audio_of(voice).waveform, voice.sample_rate)
    else:
        speaks_s = voice_spans_s(read_for_listening(voice), LISTENING_RATE)
    if not any(start_s < audio.duration_s for start_s, _ in speaks_s):
        log.warning("Nothing is heard in the voice track while the music plays, so it ducks nothing.")
    return spans_s + speaks_s


class _Master:
    """A song at the rate of its file, measured once for however many gain curves are tried."""

    def __init__(self, song: OpenSong, suffix: str, settings: ExportSettings, stems: Mapping[str, Tensor]) -> None:
        source, self._suffix, self.is_lossy = audio_of(song), suffix, suffix.lower() in LOSSY_SUFFIXES
        if self.is_lossy and len(source.waveform) > 2:
            raise MusicLayoutError(f"This audio has {len(source.waveform)} channels. Write it as .wav or .flac.")
        if source.loop and suffix.lower() == ".mp3":
            log.warning("Many players and game engines leave a gap at the end of an MP3. For a loop, use OGG or WAV.")
        self.audio = audio = at_rate(source, settings.sample_rate, self.is_lossy)
        self.stems = {
            name: resample_looped(stem, source.sample_rate, audio.sample_rate, source.loop)
            for name, stem in stems.items()
        }
        tags = {**_musical_tags(audio.metadata.layout), **audio.metadata.tags, **settings.tags}
        self._metadata = replace(audio.metadata, tags={tag: text for tag, text in tags.items() if text}, layout=None)
        self._ducking_db = ducking_curve(audio, ducked_spans_s(audio, settings), settings.duck_db)
        self.levels = measure(audio.waveform, audio.sample_rate, list(self.stems.values()))
        self.ceiling_dbtp = CEILING_DBTP - _CODING_HEADROOM_DB * self.is_lossy
        # A target that was asked for is met by the file. The default one would undo the ducking, so it comes first.
        self.meets_after_ducking = not isinstance(settings.lufs, str)
        is_generated = isinstance(song, Take) and not song.codes.conditions.is_recording
        default = DEFAULT_LUFS if settings.lufs == AUTO and is_generated else None
        self.lufs = default if isinstance(settings.lufs, str) else settings.lufs

    def curve(self, ceiling_dbtp: float, make_up_lu: float = 0) -> np.ndarray:
        if self.lufs is None:
            over_db = 20 * math.log10(max(1, *map(peak, (self.audio.waveform, *self.stems.values()))))
            if over_db >= 0.05:
                log.warning("Its peaks are over full scale, so all of it is turned down by %.1f dB.", over_db)
            return self._ducking_db - over_db
        levels = self.levels.after(self._ducking_db) if self.meets_after_ducking else self.levels
        return self._ducking_db + curve_to_target(levels, self.lufs + make_up_lu, self.audio.loop, ceiling_dbtp)

    def encoded(self, waveform: Tensor, curve_db: np.ndarray) -> bytes:
        return encode_audio(with_gain(waveform, curve_db).numpy(), self.audio.sample_rate, self._suffix, self._metadata)


def _musical_tags(layout: Layout | None) -> dict[str, str]:
    """As ID3 wants them: a whole number, and a key such as F#m."""
    if not layout:
        return {}
    key = (layout.key or "").replace(" major", "").replace(" minor", "m")
    return {"bpm": str(round(layout.bpm)) if layout.bpm else "", "key": key}
