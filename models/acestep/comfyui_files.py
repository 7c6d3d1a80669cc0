"""ComfyUI's packaging of ACE-Step 1.5: one file for each part, with its place and its size."""

from dataclasses import dataclass

from .catalog import COMFYUI_REPOSITORY


@dataclass(frozen=True)
class ComfyUIFile:
    folder: str  # in ComfyUI's models folder
    name: str
    size_gib: float

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{COMFYUI_REPOSITORY}/resolve/main/split_files/{self.folder}/{self.name}"


COMFYUI_FILES = {
    "acestep-v15-turbo": ComfyUIFile("diffusion_models", "acestep_v1.5_turbo.safetensors", 4.46),
    **{
        f"acestep-v15-xl-{name}": ComfyUIFile("diffusion_models", f"acestep_v1.5_xl_{name}_bf16.safetensors", 9.29)
        for name in ("turbo", "sft", "base")
    },
    "acestep-5Hz-lm-1.7B": ComfyUIFile("text_encoders", "qwen_1.7b_ace15.safetensors", 3.45),
    "acestep-5Hz-lm-4B": ComfyUIFile("text_encoders", "qwen_4b_ace15.safetensors", 7.8),
    "Qwen3-Embedding-0.6B": ComfyUIFile("text_encoders", "qwen_0.6b_ace15.safetensors", 1.11),
    "vae": ComfyUIFile("vae", "ace_1.5_vae.safetensors", 0.31),
}
"""By the part's upstream folder."""
