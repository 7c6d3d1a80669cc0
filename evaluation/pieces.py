"""What to evaluate: the pieces in a user's folders, paired by file name, or the built-in prompts."""

import unicodedata
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

import torch

from ..audio.files import RECORDING_SUFFIXES, read_attachment, read_audio, read_audio_size
from ..audio.recording import Recording, check_extent
from ..errors import MusicLayoutError
from ..files import read_text
from ..generation import load_take
from ..layout import Layout, LayoutError, read_layout
from ..midi.extraction import extract_file
from ..midi.playing import play_song
from ..midi.reading import MIDI_SUFFIXES, read_midi
from ..midi.synthesis import SAMPLE_RATE

PROMPTS = (
    "upbeat pop with bright synths and a catchy chorus",
    "heavy rock with distorted guitars and a solo",
    "dark techno that builds to a drop",
    "calm ambient with slow pads",
    "epic orchestral trailer music",
    "sad piano ballad with strings",
    "playful video game music",
    "laid-back hip hop beat with electric piano",
    "funk with slap bass and brass",
    "late-night jazz with saxophone",
    "gentle folk with acoustic guitar",
    "elegant waltz for strings",
)
_KINDS = {
    ".json": "layout",
    ".txt": "prompt",
    **dict.fromkeys(RECORDING_SUFFIXES, "audio"),
    **dict.fromkeys(MIDI_SUFFIXES, "MIDI"),
}


@dataclass(frozen=True)
class Piece:
    name: str
    prompt: str = ""
    layout: Layout | None = None
    reference: Path | None = None  # audio or MIDI
    audio: Path | None = None  # None until a model has played it


@dataclass(frozen=True)
class Selection:
    pieces: list[Piece]
    left_out: dict[str, str] = field(default_factory=dict)  # why, by name


@dataclass(frozen=True)
class _Namesakes:
    """The files of one name in one folder."""

    name: str
    by_kind: dict[str, Path] = field(default_factory=dict)

    @property
    def music(self) -> Path | None:
        return self.by_kind.get("audio") or self.by_kind.get("MIDI")


def built_in_pieces(count: int | None = None) -> Selection:
    numbers = range(1, (count or len(PROMPTS)) + 1)
    return Selection([Piece(f"prompt-{n:03}", prompt) for n, prompt in zip(numbers, cycle(PROMPTS))])


def pieces_to_play(folder: Path, references: Path | None = None, count: int | None = None) -> Selection:
    """A piece has a layout, or a prompt to plan one from. Every file is checked now, before any long work."""
    own, others = _index(folder), _index(references) if references else {}
    only_prompts = all(set(files.by_kind) == {"prompt"} for files in own.values())
    selection = Selection([])
    for key, files in own.items():
        if len(selection.pieces) == count:
            break
        partner = others.get(key, _Namesakes("")) if references else files
        if references and not partner.music:
            selection.left_out[files.name] = f"it has no reference in {references}"
        elif set(files.by_kind) == {"prompt"} and not (only_prompts or references):
            selection.left_out[files.name] = "it is a text with no layout or music of its name"  # such as a README
        elif (piece := _piece(files, partner, None)).layout or piece.prompt:
            selection.pieces.append(piece)
        else:
            selection.left_out[files.name] = "it has neither a layout nor a prompt"
    return _not_empty(selection, f"{folder} has no layout (.json), MIDI file or prompt (.txt)")


def pieces_to_hear(folder: Path, references: Path | None = None, count: int | None = None) -> Selection:
    """A piece is an audio file. With `references`, those without a partner on either side are left out."""
    own = {key: files for key, files in _index(folder).items() if "audio" in files.by_kind}
    others = {key: files for key, files in (_index(references) if references else {}).items() if files.music}
    selection = Selection([])
    for key, files in own.items():
        if references and key not in others:
            selection.left_out[files.name] = f"it has no reference in {references}"
        elif len(selection.pieces) != count:
            selection.pieces.append(_piece(files, others.get(key, _Namesakes("")), files.by_kind["audio"]))
    _not_empty(selection, f"{folder} has no audio. Accepted: {', '.join(RECORDING_SUFFIXES)}")
    selection.left_out.update({others[key].name: f"it has no audio in {folder}" for key in others if key not in own})
    if not any(piece.reference or piece.layout or piece.prompt for piece in selection.pieces):
        raise MusicLayoutError(
            f"There is nothing to compare the audio in {folder} with. "
            "Give --reference FOLDER, or put a layout (NAME.json) or a prompt (NAME.txt) beside each file."
        )
    return selection


def read_recording(path: Path, soundfont: Path) -> Recording:
    if path.suffix.lower() in MIDI_SUFFIXES:
        samples, sample_rate = play_song(read_midi(path), soundfont), SAMPLE_RATE
    else:
        samples, sample_rate = read_audio(path)
    return Recording(str(path), torch.from_numpy(samples), sample_rate)


def _not_empty(selection: Selection, otherwise: str) -> Selection:
    if selection.pieces:
        return selection
    for name, reason in selection.left_out.items():
        raise MusicLayoutError(f"No piece can be evaluated. Files are paired by name, and for {name}, {reason}.")
    raise MusicLayoutError(f"{otherwise}.")


def _index(folder: Path) -> dict[str, _Namesakes]:
    """By path without suffix, in any letter case and Unicode form: systems differ in both."""
    if not folder.is_dir():
        raise MusicLayoutError(f"{folder} is not a folder.")
    index: dict[str, _Namesakes] = {}
    for path in sorted(folder.rglob("*"), key=Path.as_posix):
        relative, kind = path.relative_to(folder), _KINDS.get(path.suffix.lower())
        if not kind or not path.is_file() or any(part.startswith(".") for part in relative.parts):
            continue
        if kind == "prompt" and "<layout>" in read_text(path):
            kind = "layout"
        name = relative.with_suffix("").as_posix()
        files = index.setdefault(unicodedata.normalize("NFC", name).casefold(), _Namesakes(name))
        if (other := files.by_kind.setdefault(kind, path)) != path:
            raise MusicLayoutError(f"{other} and {path} are both the {kind} of {name}. Keep one of them.")
    return index


def _piece(own: _Namesakes, partner: _Namesakes, audio: Path | None) -> Piece:
    """Prompt and layout come from files beside the piece, else from its take, else from files beside its reference."""
    for path in filter(None, (audio, partner.music)):
        _check_music(path)
    prompt, layout = "", None
    for files in (own.by_kind, partner.by_kind):
        if not prompt and "prompt" in files:
            prompt = " ".join(read_text(files["prompt"]).split())
        if not layout and "layout" in files:
            layout = _read_layout(files["layout"])
        if not (prompt and layout) and "audio" in files and read_attachment(files["audio"]) is not None:
            codes = load_take(files["audio"]).codes
            prompt, layout = prompt or codes.prompt, layout or codes.layout
    if not layout and (midi := own.by_kind.get("MIDI") or partner.by_kind.get("MIDI")):
        layout = extract_file(midi)
    return Piece(own.name, prompt, layout, partner.music, audio)


def _read_layout(path: Path) -> Layout:
    try:
        return read_layout(path)
    except LayoutError as error:
        raise MusicLayoutError(f"{path} is not a valid layout: {error}") from error


def _check_music(path: Path) -> None:
    if path.suffix.lower() in MIDI_SUFFIXES:
        check_extent(str(path), round(read_midi(path).duration_s * SAMPLE_RATE), SAMPLE_RATE)
        return
    _, n_samples, sample_rate = read_audio_size(path)
    check_extent(str(path), n_samples, sample_rate)
