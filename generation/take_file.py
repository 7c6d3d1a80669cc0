"""Saved takes: an audio file with the whole take inside it, as safetensors with a JSON record."""

import json
from pathlib import Path

import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError

from ..audio.files import SUFFIXES, Marker, encode_audio, read_attachment, read_audio
from ..errors import MusicLayoutError
from ..files import atomic_write, check_writable
from ..layout import parse_layout, to_json
from .settings import ComposeSettings, RenderSettings
from .take import Codes, Take

FORMAT_VERSION = 1


class _Weights(BaseModel):
    name: str
    fingerprint: str


class _Record(BaseModel):
    version: int
    prompt: str
    layout: str
    seed: int
    redo_seeds: tuple[int, ...]
    compose: ComposeSettings
    render: RenderSettings
    composed_by: _Weights
    rendered_by: _Weights
    code_space: str
    gain: float
    sample_rate: int
    n_samples: int


def check_audio_path(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise MusicLayoutError(f"Cannot write {path}: its name must end in {' or '.join(SUFFIXES)}.")
    check_writable(path)


def save_take(take: Take, path: str | Path) -> None:
    """Write 24-bit WAV or FLAC, by the suffix. A file of that name is replaced."""
    path = Path(path)
    check_audio_path(path)
    with atomic_write(path) as temporary:
        temporary.write_bytes(take_bytes(take, path.suffix))


def take_bytes(take: Take, suffix: str) -> bytes:
    rate = take.sample_rate
    markers = [
        Marker(f"{section.id} {section.label}", round(section.start_s * rate), round(section.duration_s * rate))
        for section in take.layout.sections
    ]
    return encode_audio(take.waveform.numpy(), rate, suffix, _pack(take), markers, take.codes.settings.loop)


def load_take(path: str | Path) -> Take:
    """Open a saved take. No model is needed."""
    path = Path(path)
    waveform, sample_rate = read_audio(path)
    packed = read_attachment(path)
    if packed is None:
        raise MusicLayoutError(
            f"{path} holds no take. Use the file as MusicLayout saved it: other programs drop that part."
        )
    try:
        tensors = safetensors.torch.load(packed)
        stored = json.loads(tensors["record"].numpy().tobytes())
        if stored["version"] != FORMAT_VERSION:
            raise MusicLayoutError(
                f"{path} is a take of format version {stored['version']}; this release reads version {FORMAT_VERSION}."
            )
        record = _Record.model_validate(stored)
        indices, latents = tensors["codes"].long(), tensors["latents"]
    except (SafetensorError, KeyError, json.JSONDecodeError, ValidationError) as error:
        raise MusicLayoutError(f"The take inside {path} is damaged.") from error
    if (sample_rate, waveform.shape) != (record.sample_rate, (2, record.n_samples)):
        raise MusicLayoutError(
            f"The audio of {path} was cut or converted after it was saved, so its take no longer fits."
        )
    composer, renderer = record.composed_by, record.rendered_by
    codes = Codes(
        record.prompt,
        parse_layout(record.layout),
        indices,
        record.seed,
        record.compose,
        composer.name,
        composer.fingerprint,
        record.code_space,
        record.redo_seeds,
    )
    return Take(
        codes,
        record.render,
        latents,
        torch.from_numpy(waveform),
        sample_rate,
        record.gain,
        renderer.fingerprint,
        renderer.name,
        tensors.get("timbre"),
    )


def _pack(take: Take) -> bytes:
    codes = take.codes
    record = _Record(
        version=FORMAT_VERSION,
        prompt=codes.prompt,
        layout=to_json(codes.layout),
        seed=codes.seed,
        redo_seeds=codes.redo_seeds,
        compose=codes.settings,
        render=take.settings,
        composed_by=_Weights(name=codes.model_name, fingerprint=codes.fingerprint),
        rendered_by=_Weights(name=take.model_name, fingerprint=take.fingerprint),
        code_space=codes.code_space,
        gain=take.gain,
        sample_rate=take.sample_rate,
        n_samples=take.waveform.shape[1],
    )
    tensors = {
        "record": torch.frombuffer(bytearray(json.dumps(record.model_dump(mode="json")).encode()), dtype=torch.uint8),
        "codes": codes.indices.int(),
        "latents": take.latents,
        **({} if take.timbre is None else {"timbre": take.timbre}),
    }
    return safetensors.torch.save({name: tensor.contiguous() for name, tensor in tensors.items()})
