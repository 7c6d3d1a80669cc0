"""Reading a recording together with its markers, loop, tags and layout, whichever program wrote them."""

import struct
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import torch

from ..errors import MusicLayoutError
from ..layout import Layout, parse_layout
from .decoding import UnreadableError, open_recording
from .files import LAYOUT_ID, read_attachment, read_audio, read_chunks, riff_chunks
from .metadata import TAGS, MarkedAudio, Marker, Metadata

_CUE, _LOOP = struct.Struct("<I16xI"), struct.Struct("<44xII")  # a number and a sample; the first loop's two ends


def read_marked(path: Path) -> MarkedAudio:
    """Metadata that is damaged, or that lies outside the sound, is left out."""
    samples, rate = read_audio(path)
    duration_s = samples.shape[1] / rate
    fields, chapters = _fields_and_chapters(path)
    markers = tuple(
        replace(marker, duration_s=max(0, min(marker.duration_s, duration_s - marker.start_s)))
        for marker in _cues(path, rate) or chapters
        if 0 <= marker.start_s <= duration_s
    )
    loop = _loop(path, fields, samples.shape[1])
    loop_s = (
        (loop.start / rate, loop.stop / rate) if loop and loop.start >= 0 and loop.stop <= samples.shape[1] else None
    )
    tags = {
        tag: text
        for tag, names in TAGS.items()
        if (text := fields.get(tag.upper()) or fields.get(names.vorbis) or fields.get(names.id3))
    }
    return MarkedAudio(torch.from_numpy(samples), rate, Metadata(markers, loop_s, tags, read_layout_in(path)))


def read_layout_in(path: Path) -> Layout | None:
    """That of a file which has a layout and no take."""
    with suppress(MusicLayoutError):
        return parse_layout((read_attachment(path, LAYOUT_ID) or b"").decode(errors="replace"))
    return None


def _fields_and_chapters(path: Path) -> tuple[dict[str, str], list[Marker]]:
    with suppress(UnreadableError), path.open("rb") as file, open_recording(file) as container:
        # Ogg has its tags on the stream.
        own = container.streams.audio[0].metadata if container.format.name == "ogg" else {}
        # After a hyphen comes the language.
        fields = {name.upper().partition("-")[0]: _valid(text) for name, text in (own | container.metadata).items()}
        return fields, [
            Marker(
                _valid(next((text for name, text in each["metadata"].items() if name.lower() == "title"), "")),
                float(each["start"] * unit_s),
                float((each["end"] - each["start"]) * unit_s),
            )
            for each in container.chapters()
            if (unit_s := each["time_base"])
        ]
    return {}, []


def _valid(text: str) -> str:
    """av keeps bytes that are not UTF-8 as surrogates, which cannot be written again."""
    return text.encode(errors="replace").decode()


def _cues(path: Path, sample_rate: int) -> list[Marker]:
    """A WAV file's. FFmpeg would make regions of its points."""
    with suppress(struct.error):
        lists = [body[4:] for body in read_chunks(path, b"LIST") if body.startswith(b"adtl")]
        notes = {
            (kind, *struct.unpack_from("<I", body)): bytes(body[4:]) for kind, body in riff_chunks(b"".join(lists))
        }
        markers = [
            Marker(
                notes.get((b"labl", number), b"").split(b"\0")[0].decode(errors="replace"),
                start / sample_rate,
                int.from_bytes(notes.get((b"ltxt", number), b"")[:4], "little") / sample_rate,
            )
            for cues in read_chunks(path, b"cue ")
            for number, start in _CUE.iter_unpack(cues[4:])
        ]
        return sorted(markers, key=lambda marker: marker.start_s)
    return []


def _loop(path: Path, fields: dict[str, str], n_samples: int) -> range | None:
    with suppress(struct.error, KeyError, ValueError):
        if sampler := read_attachment(path, b"smpl"):
            first, last = _LOOP.unpack_from(sampler)
            return range(first, min(last + 1, n_samples))  # some programs write the sample after the last
        start = int(fields["LOOPSTART"])
        stop = start + int(fields["LOOPLENGTH"]) if "LOOPLENGTH" in fields else int(fields.get("LOOPEND", n_samples))
        return range(start, stop)
    return None
