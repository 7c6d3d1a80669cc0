"""LoRA, LoKr and LoHa files, with or without DoRA, merged into a network's weights as those are read."""

import hashlib
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ...errors import MusicLayoutError
from ...files import read_json
from .catalog import Lora
from .checkpoint import Shape, TensorFiles, listed
from .lora_names import Target, Targets, layer_and_role

_FOLDER_FILES = ("adapter_model.safetensors", "lokr_weights.safetensors")  # PEFT's, and ACE-Step's trainer's
_STAGES = {"DiT": "dit", "LM": "lm"}

Term = tuple[str, ...]
"""The role of a whole matrix, or those of its left and right factors."""
_KRONECKER_TERMS = [[(whole,), (f"{whole}_a", f"{whole}_b")] for whole in ("lokr_w1", "lokr_w2")]
_FORMS: list[tuple[Term, ...]] = [
    (("up", "down"),),
    (("diff",),),
    (("hada_w1_a", "hada_w1_b"), ("hada_w2_a", "hada_w2_b")),
    *((first, second) for first in _KRONECKER_TERMS[0] for second in _KRONECKER_TERMS[1]),
]
"""A change is one term, or two that are multiplied: LoHa's element by element, and LoKr's as a Kronecker product."""


@dataclass(frozen=True)
class _Patch:
    """What a file holds for one parameter."""

    layer: str  # as the file names it
    keys: dict[str, str]  # by role
    terms: tuple[Term, ...]

    @property
    def is_kronecker(self) -> bool:
        return self.terms[0][0].startswith("lokr")


class Adapter:
    """One file, whose names are checked against the networks. `check_sizes` checks its shapes."""

    def __init__(self, lora: Lora, networks: Mapping[str, nn.Module]) -> None:
        path = Path(lora.path).expanduser()
        inside = [path / name for name in _FOLDER_FILES]
        self._path = next(filter(Path.is_file, inside), inside[0]) if path.is_dir() else path
        self._strength = lora.strength
        if not self._path.is_file():
            raise self._error("there is no such file")
        if not math.isfinite(lora.strength):
            raise self._error(f"its strength is {lora.strength}. Accepted: a number, 1 for full effect")
        if lora.target not in (None, *_STAGES):
            raise self._error(f"its target is {lora.target!r}. Accepted: {', '.join(_STAGES)}")
        self._files = TensorFiles(self._path)
        self._config = self._read_config()
        layers = self._keys_by_layer()
        targets = Targets(layers, networks, _STAGES.get(lora.target or ""))
        self._stage = targets.stage
        self._patches: dict[Target, _Patch] = {}
        for layer, keys in layers.items():
            if bias := keys.pop("diff_b", None):
                self._add(targets.find(layer, "bias"), layer, {"diff": bias})
            if keys:
                self._add(targets.find(layer, "weight"), layer, keys)

    def check_sizes(self, networks: Mapping[str, nn.Module]) -> None:
        for (stage, name), patch in self._patches.items():
            shape = tuple(networks[stage].get_parameter(name).shape)
            shapes = {role: self._files.shapes[key] for role, key in patch.keys.items() if role != "alpha"}
            if not _fits(patch, shapes, shape):
                raise self._error(
                    f"its tensors for {patch.layer} are {' and '.join(str(list(each)) for each in shapes.values())}, "
                    f"but in this model that layer is {list(shape)}. It was trained for a model of another size"
                )

    def apply(self, stage: str, name: str, weight: Tensor) -> Tensor:
        """That parameter with this file in it: in fp32 if it changed, and never in place."""
        patch = self._patches.get((stage, name))
        if patch is None or not self._strength:
            return weight
        weight, change = weight.float(), self._change(patch).view(weight.shape)
        if "magnitude" not in patch.keys:
            return weight.add(change, alpha=self._strength * self._scale(patch))
        # DoRA (Liu et al., 2024, equation 5): the sum gives the direction, and the file its length.
        direction, magnitude = weight.add(change, alpha=self._scale(patch)), self._read(patch, "magnitude")
        kept = 0 if len(magnitude) == len(weight) else 1  # LyCORIS can keep a length for each input instead
        length = torch.linalg.vector_norm(direction, dim=[n for n in range(weight.ndim) if n != kept], keepdim=True)
        return weight.lerp(direction.mul_(magnitude.view(length.shape) / length.clamp(min=1e-12)), self._strength)

    def digest(self) -> bytes:
        """The same under any naming. Saved takes hold it, so it must not change."""
        digest = hashlib.sha256(f"{self._stage} {float(self._strength)}".encode())
        for (_, name), patch in sorted(self._patches.items(), key=lambda item: item[0]):
            rows = (self._read(patch, role)[0].tolist() for role in sorted(patch.keys.keys() - {"alpha"}))
            digest.update(" ".join(map(str, [name.removesuffix(".weight"), self._scale(patch), *rows])).encode())
        return digest.digest()

    def _read_config(self) -> dict[str, Any]:
        """PEFT keeps it beside the file, and diffusers inside."""
        if stored := self._files.metadata.get("lora_adapter_metadata"):
            try:
                return {name.removeprefix("transformer."): value for name, value in json.loads(stored).items()}
            except (ValueError, AttributeError) as error:
                raise self._error("the settings in its header are damaged") from error
        beside = self._path.with_name("adapter_config.json")
        return read_json(beside) if beside.is_file() else {}

    def _keys_by_layer(self) -> dict[str, dict[str, str]]:
        layers: dict[str, dict[str, str]] = {}
        unknown = []
        for key in self._files.keys:
            if found := layer_and_role(key):
                layers.setdefault(found[0], {})[found[1]] = key
            else:
                unknown.append(key)
        if unknown or not layers:
            raise self._error(f"it has {listed(unknown) or 'no tensors'}. Accepted: LoRA, DoRA, LoKr and LoHa")
        return layers

    def _add(self, target: Target | None, layer: str, keys: dict[str, str]) -> None:
        if target is None:
            raise self._error(f"it changes {layer}, which this ACE-Step 1.5 model does not have")
        roles = keys.keys() - {"alpha", "magnitude"}
        terms = next((form for form in _FORMS if roles == {role for term in form for role in term}), None)
        if terms is None:
            raise self._error(f"{layer} lacks a factor: it has only {', '.join(keys.values())}")
        if target in self._patches:
            raise self._error(f"it names one layer twice, as {self._patches[target].layer} and {layer}")
        self._patches[target] = _Patch(layer, keys, terms)

    def _read(self, patch: _Patch, role: str) -> Tensor:
        return self._files.read(patch.keys[role]).float()

    def _change(self, patch: _Patch) -> Tensor:
        """A convolution's taps count as further columns."""
        terms = ([self._read(patch, role) for role in term] for term in patch.terms)
        first, *second = (
            _as_matrix(left) @ _as_matrix(*right) if right else _as_matrix(left) for left, *right in terms
        )
        if not second:
            return first
        return torch.kron(first, second[0]) if patch.is_kronecker else first * second[0]

    def _scale(self, patch: _Patch) -> float:
        config = self._config
        if config.get("peft_type") in ("LOKR", "LOHA") and "alpha" not in patch.keys:
            return self._configured_alpha(patch, config["alpha"]) / config["r"]
        ranks = [self._files.shapes[patch.keys[term[1]]][0] for term in patch.terms if len(term) == 2]
        if not ranks:
            return 1.0
        rank = ranks[-1]
        if "alpha" in patch.keys:
            return self._read(patch, "alpha").item() / rank
        alpha = self._configured_alpha(patch, config.get("lora_alpha", rank))
        return alpha / (math.sqrt(rank) if config.get("use_rslora") else rank)

    def _configured_alpha(self, patch: _Patch, usual: float) -> float:
        overrides = (self._config.get("alpha_pattern") or {}).items()
        return next((alpha for name, alpha in overrides if re.fullmatch(rf"(.*\.)?({name})", patch.layer)), usual)

    def _error(self, reason: str) -> MusicLayoutError:
        return MusicLayoutError(f"Cannot use the LoRA {self._path}: {reason}.")


def _as_matrix(tensor: Tensor) -> Tensor:
    return tensor.reshape(len(tensor), -1)


def _fits(patch: _Patch, shapes: Mapping[str, Shape], wanted: Shape) -> bool:
    if not all(shapes.values()):
        return False
    sizes = {role: (shape[0], math.prod(shape[1:])) for role, shape in shapes.items()}
    if any(len(term) == 2 and sizes[term[0]][1] != sizes[term[1]][0] for term in patch.terms):
        return False
    if "magnitude" in sizes and sizes["magnitude"] not in [(wanted[0], 1), (1, *wanted[1:2])]:
        return False
    terms = [(sizes[term[0]][0], sizes[term[-1]][1]) for term in patch.terms]
    if patch.is_kronecker:
        terms = [(terms[0][0] * terms[1][0], terms[0][1] * terms[1][1])]
    return all(term == (wanted[0], math.prod(wanted[1:])) for term in terms)
