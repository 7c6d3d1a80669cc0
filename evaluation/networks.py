"""The three pretrained networks of the paper's metrics. A missing one is never replaced by another."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import soxr
import torch
from huggingface_hub import snapshot_download
from torch import Tensor

from ..errors import MusicLayoutError
from . import passt, vggish
from .clap import Clap
from .loudness import SAMPLE_RATE
from .statistics import NotRun

VGGISH_URL = "https://github.com/harritaylor/torchvggish/releases/download/v0.1/vggish-10086976.pth"
PASST_URL = "https://github.com/kkoutini/PaSST/releases/download/v0.0.1-audioset/passt-s-f128-p16-s10-ap.476-swa.pt"
CLAP_NAME = "laion/larger_clap_music_and_speech"
_CLAP_FILES = ("*.json", "*.txt", "model.safetensors", "pytorch_model.bin")
_Weights = Mapping[str, Tensor]


@dataclass(frozen=True)
class Networks:
    """The methods take standardised audio."""

    vggish: _Weights | NotRun
    passt: _Weights | NotRun
    clap: Clap | NotRun
    sources: Mapping[str, str] = field(default_factory=dict)  # what each loaded network came from

    @torch.inference_mode()
    def embeddings(self, samples: np.ndarray) -> np.ndarray | NotRun:
        if isinstance(self.vggish, NotRun):
            return self.vggish
        return vggish.embeddings(self.vggish, _at_rate(samples, vggish.SAMPLE_RATE)).numpy()

    @torch.inference_mode()
    def logits(self, samples: np.ndarray) -> np.ndarray | NotRun:
        if isinstance(self.passt, NotRun):
            return self.passt
        return passt.logits(self.passt, _at_rate(samples, passt.SAMPLE_RATE)).numpy()

    @torch.inference_mode()
    def clap_score(self, samples: np.ndarray, prompt: str) -> float | NotRun:
        if isinstance(self.clap, NotRun):
            return self.clap
        if not prompt:
            return NotRun("it needs prompts")
        return self.clap.score(_at_rate(samples, self.clap.sample_rate).numpy(), prompt)


NO_NETWORKS = Networks(NotRun("VGGish was not loaded"), NotRun("PaSST was not loaded"), NotRun("CLAP was not loaded"))


def load_networks(
    vggish_file: Path | None = None,
    passt_file: Path | None = None,
    clap: str | None = None,
    *,
    download: bool = False,
    device: str | torch.device = "cpu",
    has_references: bool = True,
    has_prompts: bool = True,
) -> Networks:
    """Load each network from its given path, or from torch's or Hugging Face's cache. Only `download` fetches one.

    A network that was asked for and cannot be loaded is an error. A default that cannot be had is NotRun.
    """
    sources: dict[str, str] = {}

    def weights(
        name: str, given: Path | None, url: str, run: Callable[[_Weights, Tensor], Tensor]
    ) -> _Weights | NotRun:
        path = given or (_cached_file(name, url, download) if has_references else NotRun("it needs reference audio"))
        if isinstance(path, NotRun):
            return path
        loaded = _read_weights(name, path, run, torch.device(device))
        sources[name] = f"{path.name}, SHA-256 {hashlib.sha256(path.read_bytes()).hexdigest()}"
        return loaded

    embedder = weights("VGGish", vggish_file, VGGISH_URL, vggish.embeddings)
    tagger = weights("PaSST", passt_file, PASST_URL, passt.logits)
    folder = _clap_folder(clap, download) if clap or has_prompts else NotRun("it needs prompts")
    if isinstance(folder, NotRun):
        return Networks(embedder, tagger, folder, sources)
    try:
        scorer = Clap(folder, torch.device(device))
    except Exception as error:  # transformers has no error of its own for a folder that holds something else
        raise MusicLayoutError(f"Cannot load {folder} as CLAP: {_first_line(error)}") from error
    return Networks(embedder, tagger, scorer, sources | {"CLAP": clap or CLAP_NAME})


def _cached_file(name: str, url: str, download: bool) -> Path | NotRun:
    """The checkpoint in torch's cache, where the network's own package also keeps it."""
    path = Path(torch.hub.get_dir(), "checkpoints", url.rpartition("/")[2])
    if path.is_file():
        return path
    if not download:
        return NotRun(f"{name} is not on this machine. Add --download, or give --{name.lower()} FILE")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(url, str(path))
    except OSError as error:
        return NotRun(f"{name} could not be downloaded from {url}: {error}")
    return path


def _read_weights(name: str, path: Path, run: Callable[[_Weights, Tensor], Tensor], device: torch.device) -> _Weights:
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        weights = {key: tensor.to(device, torch.float32) for key, tensor in stored.items()}
        # A trial on enough audio for either network: the wrong tensors fail now, and not after the first take.
        with torch.inference_mode():
            run(weights, torch.zeros(passt.WINDOW_S * passt.SAMPLE_RATE))
    except OSError as error:
        raise MusicLayoutError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # unpickling can raise anything
        raise MusicLayoutError(f"{path} does not hold {name}'s weights, or is cut short. Fetch it again.") from error
    return weights


def _clap_folder(given: str | None, download: bool) -> Path | NotRun:
    if given and Path(given).is_dir():
        return Path(given)
    name = given or CLAP_NAME
    try:
        folder = Path(snapshot_download(name, allow_patterns=list(_CLAP_FILES), local_files_only=not download))
        if any((folder / file).is_file() for file in _CLAP_FILES[-2:]):
            return folder
        problem = "its weights are missing"
    except Exception as error:  # the hub's errors have no common base across its versions and HTTP clients
        problem = _first_line(error)
    reason = f"{name} is not on this machine. Add --download, or give --clap FOLDER"
    if download:
        reason = f"{name} could not be downloaded: {problem}"
    if given:
        raise MusicLayoutError(f"The CLAP model {reason}")
    return NotRun(reason)


def _at_rate(samples: np.ndarray, sample_rate: int) -> Tensor:
    return torch.from_numpy(soxr.resample(samples, SAMPLE_RATE, sample_rate))


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
