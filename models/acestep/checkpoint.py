"""One model's tensors in safetensors files, under upstream's names whichever layout the files have.

The files are memory-mapped: opening one reads its header and nothing else.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from ...errors import MusicLayoutError
from ...files import check_format_version
from .catalog import Kind
from .discovery import weight_files
from .vocabulary import FIRST_CODE_ID, LAST_CODE_ID

Shape = tuple[int, ...]

FORMAT_KEY, FORMAT_VERSION = "musiclayout_format", "1"
"""In the header of the weights that `musiclayout train` writes."""

_FLOAT_TYPES = ("BF16", "F16", "F32")
_FP8_TYPES = ("F8_E4M3", "F8_E5M2")
_SCALE_ENDINGS = (".weight_scale", ".scale_weight")  # of an fp8 weight's scale, in ComfyUI's newer and older files
# ComfyUI's own scalar, its marks on quantised layers, and the scales of their inputs, which we do not round.
_UNUSED_ENDINGS = ("logit_scale", "scaled_fp8", ".comfy_quant", ".input_scale", ".scale_input")
_DIT_MARK = "encoder.lyric_encoder.layers.0.input_layernorm.weight"
_VAE_MARKS = ("decoder.block.0.snake1.alpha", "decoder.layers.1.layers.0.alpha")
_QWEN_MARK = "embed_tokens.weight"
_SAMPLED_VALUES = 256
_NO_ROOM_TO_MAP = re.compile(r"os error (1455|12)\)|<1455>|\(12\)$")  # by number, since the words are translated


class TensorFiles:
    """A safetensors file, or a folder with one or with its shards."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._files: dict[str, Any] = {}
        self.metadata: dict[str, str] = {}
        files = weight_files(path)
        if not files:
            raise MusicLayoutError(f"{path} has no model.safetensors and no index of shards.")
        for file in files:
            opened = _open(file)
            self.metadata |= opened.metadata() or {}
            check_format_version(file, self.metadata.get(FORMAT_KEY, FORMAT_VERSION), FORMAT_VERSION)
            self._files.update(dict.fromkeys(opened.keys(), opened))
        self.keys = self._files.keys()

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        return {key: tuple(opened.get_slice(key).get_shape()) for key, opened in self._files.items()}

    def read(self, key: str) -> Tensor:
        return self._files[key].get_tensor(key)

    def dtype_name(self, key: str) -> str:
        return self._files[key].get_slice(key).get_dtype()

    def prefix_of(self, kind: Kind) -> str | None:
        """What precedes the names of this kind of model here, or None if there is no such model."""
        for key, shape in self.shapes.items():
            if kind in ("LM", "text encoder"):
                # Both are Qwen3, and at 0.6B only the number of tokens tells them apart.
                n_tokens = shape[0] if key.endswith(_QWEN_MARK) and shape else 0
                if n_tokens > LAST_CODE_ID if kind == "LM" else n_tokens == FIRST_CODE_ID:
                    return key.removesuffix(_QWEN_MARK).removesuffix("model.")
            else:
                for mark in (_DIT_MARK,) if kind == "DiT" else _VAE_MARKS:
                    if key.endswith(mark):
                        return key.removesuffix(mark)
        return None


def _open(file: Path) -> Any:
    try:
        return safe_open(file, framework="pt")
    except SafetensorError as error:
        raise MusicLayoutError(
            f"{file} is truncated, damaged or not a safetensors file ({error}). Download it again."
        ) from error
    except (OSError, MemoryError, RuntimeError) as error:
        if not file.exists():
            raise MusicLayoutError(f"{file} is missing. Download it again.") from error
        if _NO_ROOM_TO_MAP.search(str(error)):
            raise MusicLayoutError(
                f"The system has too little virtual memory to open {file} ({error}). Close other programs, or give "
                "Windows a larger paging file, or Linux more swap."
            ) from error
        raise MusicLayoutError(f"Cannot open {file}: {error}") from error


class Part:
    """The DiT file's four networks, an LM, the text encoder or the VAE."""

    def __init__(self, files: TensorFiles, kind: Kind) -> None:
        self.files, self.kind = files, kind
        prefix = files.prefix_of(kind)
        if prefix is None:
            raise MusicLayoutError(f"{files.path} does not hold an ACE-Step 1.5 {kind}: it has no {_mark_of(kind)}.")
        self._keys = {
            _upstream_name(key.removeprefix(prefix), kind): key
            for key in files.shapes
            if key.startswith(prefix) and not key.endswith((*_SCALE_ENDINGS, *_UNUSED_ENDINGS))
        }
        self.shapes = {name: files.shapes[key] for name, key in self._keys.items()}
        if kind == "VAE":
            self.shapes |= {
                name: (1, *shape, 1)
                for name, shape in self.shapes.items()
                if name.endswith((".alpha", ".beta")) and len(shape) == 1
            }
        self._scales = {name: scale for name, key in self._keys.items() if (scale := self._checked_scale(key))}

    def read(self, name: str) -> Tensor:
        """The file's own pages, except that fp8 is widened to bf16."""
        stored = self._stored(name)
        if stored.itemsize > 1 and name not in self._scales:
            return stored
        scale = self.files.read(self._scales[name]).float().flatten() if name in self._scales else torch.ones(1)
        if stored.itemsize > 1 or len(scale) > 1:
            return stored.float().mul(scale.view(-1, *[1] * (stored.ndim - 1))).bfloat16()
        # A CPU looks up fp8's 256 values several times as fast as it converts them.
        values = (torch.arange(256, dtype=torch.uint8).view(stored.dtype).float() * scale).bfloat16()
        return values.index_select(0, stored.view(torch.uint8).flatten().int()).view(stored.shape)

    def _stored(self, name: str) -> Tensor:
        return self.files.read(self._keys[name]).view(self.shapes[name])

    def _checked_scale(self, key: str) -> str | None:
        """The key of this tensor's scale, if it has one: a number, or one for each row."""
        files, accepted = self.files, "Accepted: bf16, fp16, fp32, and fp8 with at most one scale to a row"
        if files.dtype_name(key) not in (*_FLOAT_TYPES, *_FP8_TYPES):
            raise self.error(f"{key} is {files.dtype_name(key)}. {accepted}")
        scales = (key.removesuffix(".weight") + ending for ending in _SCALE_ENDINGS)
        scale = next((each for each in scales if each in files.keys), None)
        if scale is not None:
            n_rows = files.shapes[key][:1]
            is_by_row = files.shapes[scale] in ((), (1,), (1, 1), n_rows, (*n_rows, 1))
            if not is_by_row or files.dtype_name(scale) not in _FLOAT_TYPES:
                raise self.error(f"{key} is quantised in blocks. {accepted}")
        return scale

    def require(self, expected: Mapping[str, Shape]) -> None:
        """Raise unless these are exactly the tensors here."""
        if missing := [name for name in expected if name not in self.shapes]:
            raise self.error(f"it lacks {listed(missing)}")
        if extra := [key for name, key in self._keys.items() if name not in expected]:
            raise self.error(f"it has unknown tensors: {listed(extra)}")
        for name, shape in expected.items():
            if self.shapes[name] != shape:
                raise self.error(f"{self._keys[name]} has shape {list(self.shapes[name])} instead of {list(shape)}")

    def digest(self) -> bytes:
        """A hash of a few values from every tensor, rounded to bf16 so that every packaging of a model agrees."""
        digest = hashlib.sha256()
        for name in sorted(self.shapes):
            values = self._stored(name).flatten()
            sample = values[len(values) // 2 :][:_SAMPLED_VALUES].to(torch.bfloat16).float()
            digest.update(f"{name}{self.shapes[name]}".encode() + sample.numpy().tobytes())
            if name in self._scales:
                digest.update(self.files.read(self._scales[name]).float().numpy().tobytes())
        return digest.digest()

    def error(self, reason: str) -> MusicLayoutError:
        return MusicLayoutError(f"Cannot load the {self.kind} in {self.files.path}: {reason}.")


def listed(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _mark_of(kind: Kind) -> str:
    return {
        "DiT": _DIT_MARK,
        "VAE": " or ".join(_VAE_MARKS),
        "LM": f"{_QWEN_MARK} with rows for the audio codes",
        "text encoder": f"{_QWEN_MARK} of {FIRST_CODE_ID} rows",
    }[kind]


def _upstream_name(name: str, kind: Kind) -> str:
    if kind == "VAE":
        return _upstream_vae_name(name)
    return name if kind == "DiT" else name.removeprefix("model.")


_OUTER_LAYERS = ("conv1", *(f"block.{index}" for index in range(5)), "snake1", "conv2")
_BLOCK_LAYERS = {
    "encoder": ("res_unit1", "res_unit2", "res_unit3", "snake1", "conv1"),
    "decoder": ("snake1", "conv_t1", "res_unit1", "res_unit2", "res_unit3"),
}
_UNIT_LAYERS = ("snake1", "conv1", "snake2", "conv2")
_NUMBERED = re.compile(r"(encoder|decoder)\.layers\.([0-7])(?:\.layers\.([0-4]))?(?:\.layers\.([0-3]))?\.(\w+)")


def _upstream_vae_name(name: str) -> str:
    """ComfyUI's VAE numbers its layers where upstream's names them."""
    name = name.replace("parametrizations.weight.original0", "weight_g")
    name = name.replace("parametrizations.weight.original1", "weight_v")
    if not (match := _NUMBERED.fullmatch(name)):
        return name
    half, *indices, leaf = match.groups()
    tables = (_OUTER_LAYERS, _BLOCK_LAYERS[half], _UNIT_LAYERS)
    return ".".join([half, *(table[int(index)] for table, index in zip(tables, indices, strict=True) if index), leaf])
