"""The command that writes a song in a form for other programs."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from .. import generation
from ..audio.editing.loudness import measure
from ..audio.encoding import WRITTEN_SUFFIXES
from ..audio.soundtrack import VIDEO_OUTPUT_SUFFIXES, probe_clip, write_with_sound
from ..errors import MusicLayoutError
from ..files import make_folder, read_text
from ..generation.export import check_export_suffix, export_bytes, export_stems, summary_of
from ..generation.export_settings import AUTO, DEFAULT_LUFS, ExportSettings
from ..generation.mixing import mix_under
from ..generation.processes import Processes
from ..generation.songs import open_song
from ..generation.sung_words import lrc_of, lyrics_to_time
from ..layout import Layout
from .export_options import add_ducking_arguments, add_export_arguments, chosen_export, with_ducking
from .layouts import read_any_layout
from .model_choice import add_model_arguments, load_chosen_model
from .outputs import Output, add_output, checked_outputs, protect_inputs
from .own_audio import chosen_recording, holds_a_take
from .progress import terminal_progress
from .takes import MIDI_SUFFIXES, load_model_of
from .words import add_language_argument, add_whisper_argument, load_whisper

_EXTRACTOR = "ace-step-1.5-base"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("song", type=Path, help="a take or any recording")
    add_output(
        parser, ".wav, .flac, .ogg or .mp3; .mid for a take by mini; .lrc for timed lyrics; a folder for --stems"
    )
    group = add_export_arguments(parser, f"{DEFAULT_LUFS:g} for a take, and keep for other audio and for stems")
    add_ducking_arguments(group)
    group.add_argument("--fps", metavar="N", help="for frames and timecode in --duck")
    group.add_argument(
        "--under",
        type=Path,
        metavar="CLIP",
        help="mix under this file's sound; for a video, -o may be .mp4, .mov or .mkv",
    )
    group.add_argument("--music-lufs", default=AUTO, metavar="N", help="with --under (default: just under the voice)")
    formats = [suffix[1:] for suffix in WRITTEN_SUFFIXES]
    group.add_argument("--stems", action="store_true", help="a file for each instrument; they add up to the song")
    group.add_argument("--format", choices=formats, help="of the stems (default: wav)")
    source = parser.add_argument_group("timed lyrics").add_mutually_exclusive_group()
    source.add_argument("--lyrics", type=Path, metavar="FILE", help="as text (default: a take's own)")
    source.add_argument("--layout", type=Path, metavar="FILE", help="a layout that holds the lyrics")
    add_whisper_argument(parser)
    add_language_argument(parser)
    add_model_arguments(parser, None)


def run(arguments: Namespace) -> None:
    settings, suffix = with_ducking(chosen_export(arguments), arguments), arguments.output.suffix.lower()
    _refuse_idle_options(arguments, settings, suffix)
    if arguments.stems:
        return _write_stems(arguments, settings)
    check_export_suffix(arguments.output, *(VIDEO_OUTPUT_SUFFIXES if arguments.under else (*MIDI_SUFFIXES, ".lrc")))
    (output,) = checked_outputs(arguments, 1)
    if suffix == ".lrc":
        return print(f"Wrote {output.write(_timed_lyrics(arguments).encode())}")
    if suffix in MIDI_SUFFIXES:
        return print(f"Wrote {output.write(_midi(arguments))}")
    song = open_song(arguments.song)
    if arguments.under:
        clip = probe_clip(arguments.under)
        song = mix_under(song, clip, None, settings, arguments.music_lufs)
        if suffix in VIDEO_OUTPUT_SUFFIXES:
            write_with_sound(clip, song, output.named)
            return print(f"Wrote {output.named}: {summary_of(measure(song.waveform, song.sample_rate))}")
        settings = replace(settings, voice=None, duck_at="")
    file = export_bytes(song, suffix, settings)
    return print(f"Wrote {output.write(file.data)}: {file.summary}")


def _refuse_idle_options(arguments: Namespace, settings: ExportSettings, suffix: str) -> None:
    is_sound = arguments.stems or suffix not in (*MIDI_SUFFIXES, ".lrc")
    for is_idle, reason in (
        (not is_sound and settings != ExportSettings(), f"A {suffix} file has no loudness, sample rate or tags."),
        ((arguments.lyrics or arguments.layout) and suffix != ".lrc", "--lyrics and --layout are for an .lrc file."),
        (arguments.format and not arguments.stems, "--format is for --stems. One file's format is that of its name."),
        (arguments.stems and arguments.under, "Choose either --stems or --under."),
        (arguments.stems and suffix in WRITTEN_SUFFIXES, "With --stems, -o names a folder. --format sets their kind."),
        (arguments.music_lufs != AUTO and not arguments.under, "--music-lufs is for --under. Use --lufs."),
    ):
        if is_idle:
            raise MusicLayoutError(reason)


def _write_stems(arguments: Namespace, settings: ExportSettings) -> None:
    song = (
        generation.load_take(arguments.song)
        if holds_a_take(arguments.song)
        else chosen_recording(arguments, _EXTRACTOR)
    )
    suffix = f".{arguments.format or 'wav'}"
    make_folder(arguments.output)
    with terminal_progress() as progress:
        if isinstance(song, generation.Take):
            take, model = song, load_model_of(song, arguments, progress)
        else:
            model = load_chosen_model(arguments, Processes(arguments.device), progress)
            take = generation.take_from_audio(model, song, progress=progress)
        stems = generation.stems_of(model, take, progress)
    paths = {name: arguments.output / f"{name}{suffix}" for name in stems}
    for path in paths.values():
        protect_inputs(Namespace(**vars(arguments) | {"output": path}))
    for name, data in export_stems(take, stems, suffix, settings):
        print(f"Wrote {Output(paths[name]).write(data)}")


def _midi(arguments: Namespace) -> bytes:
    take = generation.load_take(arguments.song)
    with terminal_progress() as progress:
        return generation.midi_of(load_model_of(take, arguments, progress), take)


def _timed_lyrics(arguments: Namespace) -> str:
    lyrics = _given_lyrics(arguments)
    lyrics_to_time(arguments.song, lyrics)  # whatever can be refused is refused before Whisper is downloaded
    with terminal_progress() as progress:
        return lrc_of(arguments.song, load_whisper(arguments, arguments.language), lyrics, progress)


def _given_lyrics(arguments: Namespace) -> Layout | str | None:
    if arguments.layout:
        return read_any_layout(arguments.layout)
    return read_text(arguments.lyrics) if arguments.lyrics else None
