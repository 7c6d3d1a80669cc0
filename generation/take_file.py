"""Saved takes: an audio file with the whole take inside it, as safetensors with a JSON record, then a checksum."""

import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from pydantic import BaseModel, FiniteFloat, TypeAdapter
from safetensors import SafetensorError
from torch import Tensor

from ..audio.encoding import encode_audio
from ..audio.files import SUFFIXES, read_attachment, read_audio, read_audio_size
from ..audio.metadata import Metadata, markers_of
from ..errors import MusicLayoutError
from ..files import write_bytes
from ..layout import Layout, SettledLayout, parse_layout, to_json
from ..layout.arrangement import Arrangement
from ..layout.errors import shown
from ..planning import read_request
from .conditions import Conditions
from .settings import ComposeSettings, SettledRenderSettings
from .take import Codes, Guide, Take

FORMAT_VERSION = 2


class _Weights(BaseModel):
    name: str
    fingerprint: str


class _Record(BaseModel):
    version: int
    prompt: str
    caption: str
    lyrics: str
    language: str
    layout: str
    seed: int
    redo_seeds: tuple[int, ...]
    compose: ComposeSettings
    render: SettledRenderSettings
    composed_by: _Weights
    rendered_by: _Weights
    code_space: str
    gain: FiniteFloat
    sample_rate: int
    n_samples: int
    guide_code_space: str = ""
    guide_fingerprint: str = ""
    is_recording: bool = False
    arrangements: dict[str, Arrangement] = {}
    loop_sections: tuple[str, str] | None = None
    conformed_to: str | None = None  # the layout that the audio follows, while `layout` is that of the codes
    insisted: int = 0


def check_audio_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise MusicLayoutError(f"Cannot write {path}: its name must end in {' or '.join(SUFFIXES)}.")


def save_take(take: Take, path: str | Path) -> None:
    """Write 24-bit WAV or FLAC, by the suffix. A file of that name is replaced."""
    path = Path(path)
    check_audio_suffix(path)
    write_bytes(path, take_bytes(take, path.suffix))


def take_bytes(take: Take, suffix: str, tags: Mapping[str, str] | None = None) -> bytes:
    metadata = replace(metadata_of(take), tags=tags or {}, layout=None)  # the packed take has the layout
    return encode_audio(take.waveform.numpy(), take.sample_rate, suffix, metadata, _pack(take))


def metadata_of(take: Take) -> Metadata:
    return Metadata(markers_of(take.layout), take.loop_s, layout=take.layout)


def load_take(path: str | Path) -> Take:
    """Open a saved take. No model is needed."""
    path = Path(path)
    size = read_audio_size(path)
    packed = read_attachment(path)
    if packed is None:
        raise MusicLayoutError(
            f"{path} holds no take. Use the file as MusicLayout saved it: other programs drop that part."
        )
    record, layout, conformed_to, tensors = _unpack(packed, path)
    if size != (2, record.n_samples, record.sample_rate):
        raise MusicLayoutError(
            f"The audio of {path} was cut or converted after it was saved, so its take no longer fits."
        )
    waveform, sample_rate = read_audio(path)
    composer, renderer = record.composed_by, record.rendered_by
    codes = Codes(
        Conditions(
            record.prompt, record.caption, record.lyrics, record.language, tensors.get("timbre"), record.is_recording
        ),
        layout,
        tensors["codes"].long(),
        record.seed,
        record.compose,
        composer.name,
        composer.fingerprint,
        record.code_space,
        record.redo_seeds,
        Guide(tensors["guide"].long(), record.guide_code_space, record.guide_fingerprint)
        if "guide" in tensors
        else None,
        record.arrangements,
    )
    return Take(
        codes,
        record.render,
        tensors["latents"],
        torch.from_numpy(waveform),
        sample_rate,
        record.gain,
        renderer.fingerprint,
        renderer.name,
        record.loop_sections,
        conformed_to,
        record.insisted,
    )


def saved_take(path: Path) -> Take | None:
    """The take in a file, or None for any other recording, such as a take that was trimmed in another program."""
    with suppress(MusicLayoutError):
        return load_take(path)
    return None


def _unpack(packed: bytes, path: Path) -> tuple[_Record, SettledLayout, SettledLayout | None, dict[str, Tensor]]:
    damaged = MusicLayoutError(f"The take inside {path} is damaged.")
    if packed[-4:] != _checksum(packed[:-4]):
        raise damaged
    try:
        tensors = safetensors.torch.load(packed[:-4])
        stored = json.loads(tensors["record"].numpy().tobytes())
        if stored["version"] == 1:
            stored = _from_version_1(stored)
        if (version := stored["version"]) == FORMAT_VERSION:
            record = _Record.model_validate(stored)
            layout = parse_layout(record.layout).settled()
            conformed_to = parse_layout(record.conformed_to).settled() if record.conformed_to else None
            if _agree(record, conformed_to or layout, tensors["codes"], tensors["latents"]):
                return record, layout, conformed_to, tensors
    except (SafetensorError, KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise damaged from error
    if version == FORMAT_VERSION:
        raise damaged
    raise MusicLayoutError(
        f"{path} is a take of format version {shown(version)}; this release reads up to version {FORMAT_VERSION}."
    )


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """It has no caption, because each stage read the prompt again."""
    caption = TypeAdapter(str).validate_python(stored["prompt"])
    with suppress(MusicLayoutError):  # a take opens even if its prompt would be refused today
        caption = read_request(caption).caption
    return stored | {"version": 2, "caption": caption, "lyrics": "", "language": stored["compose"]["language"]}


def _agree(record: _Record, layout: Layout, codes: Tensor, latents: Tensor) -> bool:
    """What rendering and redoing take for granted, whatever the model."""
    has_frames = codes.ndim == latents.ndim == 2 and 0 < len(codes) <= len(latents) and not len(latents) % len(codes)
    return has_frames and record.n_samples == round(layout.duration_s * record.sample_rate)


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")


def _pack(take: Take) -> bytes:
    codes, conditions = take.codes, take.codes.conditions
    record = _Record(
        version=FORMAT_VERSION,
        prompt=conditions.prompt,
        caption=conditions.caption,
        lyrics=conditions.lyrics,
        language=conditions.language,
        layout=to_json(codes.layout),
        seed=codes.seed,
        redo_seeds=codes.redo_seeds,
        compose=codes.settings,
        render=take.settings,
        composed_by=_Weights(name=codes.model_name, fingerprint=codes.fingerprint),
        rendered_by=_Weights(name=take.model_name, fingerprint=take.fingerprint),
        code_space=codes.code_space,
        guide_code_space=codes.guide.code_space if codes.guide else "",
        guide_fingerprint=codes.guide.fingerprint if codes.guide else "",
        is_recording=conditions.is_recording,
        arrangements=dict(codes.arrangements),
        loop_sections=take.loop_sections,
        conformed_to=to_json(take.conformed_to) if take.conformed_to else None,
        insisted=take.insisted,
        gain=take.gain,
        sample_rate=take.sample_rate,
        n_samples=take.waveform.shape[1],
    )
    tensors = {
        "record": torch.frombuffer(bytearray(json.dumps(record.model_dump(mode="json")).encode()), dtype=torch.uint8),
        "codes": codes.indices.int(),
        "latents": take.latents,
        **({} if take.timbre is None else {"timbre": take.timbre}),
        **({} if codes.guide is None else {"guide": codes.guide.indices.int()}),
    }
    packed = safetensors.torch.save({name: tensor.contiguous() for name, tensor in tensors.items()})
    return packed + _checksum(packed)
