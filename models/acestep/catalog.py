"""The published ACE-Step 1.5 checkpoints: what they are called here, upstream and in ComfyUI."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

MAIN_REPOSITORY = "ACE-Step/Ace-Step1.5"
COMFYUI_REPOSITORY = "Comfy-Org/ace_step_1.5_ComfyUI_files"
ALL_IN_ONE = "ace_step_1.5_turbo_aio"

Kind = Literal["DiT", "LM", "text encoder", "VAE", "tokenizer"]


@dataclass(frozen=True)
class Component:
    """One download. `folder` is its upstream name; `other_names` are ComfyUI's, without `.safetensors`."""

    kind: Kind
    folder: str
    other_names: tuple[str, ...] = ()
    in_main_repository: bool = False
    variant: str | None = None

    @property
    def repository(self) -> str:
        return MAIN_REPOSITORY if self.in_main_repository else f"ACE-Step/{self.folder}"


@dataclass(frozen=True)
class Lora:
    """An adapter's folder or file. Whether it is for the DiT or the LM is read from it, unless `target` says."""

    path: str | Path
    strength: float = 1.0
    target: Literal["DiT", "LM"] | None = None


VARIANTS = ("turbo", "sft", "base", "turbo-shift1", "turbo-shift3", "turbo-continuous")
DEFAULT_NAME = "ace-step-1.5-turbo"
DEFAULT_LM = "ace-step-1.5-lm-1.7b"

DITS = {
    DEFAULT_NAME: Component("DiT", "acestep-v15-turbo", (ALL_IN_ONE,), in_main_repository=True, variant="turbo"),
    **{f"ace-step-1.5-{name}": Component("DiT", f"acestep-v15-{name}", variant=name) for name in VARIANTS[1:]},
    **{f"ace-step-1.5-xl-{name}": Component("DiT", f"acestep-v15-xl-{name}", variant=name) for name in VARIANTS[:3]},
}
LMS = {
    # ComfyUI's qwen_0.6b_ace15 is the text encoder, not this.
    "ace-step-1.5-lm-0.6b": Component("LM", "acestep-5Hz-lm-0.6B"),
    DEFAULT_LM: Component("LM", "acestep-5Hz-lm-1.7B", ("qwen_1.7b_ace15", ALL_IN_ONE), in_main_repository=True),
    "ace-step-1.5-lm-4b": Component("LM", "acestep-5Hz-lm-4B", ("qwen_4b_ace15",)),
}
TEXT_ENCODER = Component("text encoder", "Qwen3-Embedding-0.6B", ("qwen_0.6b_ace15", ALL_IN_ONE), True)
VAE = Component("VAE", "vae", ("ace_1.5_vae", ALL_IN_ONE), True)
TOKENIZER = Component("tokenizer", TEXT_ENCODER.folder, ("qwen25_tokenizer",), True)

ACE_STEP_NAMES = tuple(DITS)
LM_NAMES = tuple(LMS)
REPOSITORIES = tuple(dict.fromkeys(component.repository for component in (*DITS.values(), *LMS.values())))
"""The only ones that anything is fetched from."""
