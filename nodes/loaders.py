"""Choosing a model, and the LoRAs to merge into it."""

import asyncio
from pathlib import Path

import folder_paths
from aiohttp import web
from comfy_api.latest import io
from server import PromptServer

from ..errors import MusicLayoutError
from ..models import MODEL_NAMES, load_model
from ..models.acestep import DEFAULT_NAME, LM_NAMES, VARIANTS, Lora
from ..models.acestep.catalog import DEFAULT_LM
from ..models.acestep.vetting import check_lora
from .host import ComfyPlacement, NodeProgress
from .inputs import ADVANCED
from .model_files import missing_files
from .model_lists import check_lm, check_model, check_soundfont, usable
from .sockets import CATEGORY, LorasSocket, ModelSocket

FOLDER = "musiclayout"
_DEFAULT = "default"
_NO_LORA = "none in models/loras"
_SEARCHED = (FOLDER, "diffusion_models", "checkpoints", "text_encoders", "vae")


def add_model_folder() -> None:
    folder_paths.add_model_folder_path(FOLDER, str(Path(folder_paths.models_dir) / FOLDER))


def in_model_folders(kinds: tuple[str, ...], *patterns: str) -> dict[str, Path]:
    """What the patterns find in ComfyUI's model folders, by "kind/name". A workflow can choose nothing else."""
    found: dict[str, Path] = {}
    for kind in kinds:
        for root in map(Path, folder_paths.get_folder_paths(kind)):
            for path in sorted(path for pattern in patterns for path in root.glob(pattern)):
                path = path.parent if path.suffix == ".json" or path.stem == "adapter_model" else path
                found.setdefault(f"{kind}/{path.relative_to(root).as_posix()}", path)
    return found


def _local_models() -> dict[str, Path]:
    own = in_model_folders((FOLDER,), "*/lexicon.json", "*/config.json", "*.safetensors")
    return own | in_model_folders(("diffusion_models", "checkpoints"), "**/*[aA][cC][eE]*[sS]tep*.safetensors")


def _local_lms() -> dict[str, Path]:
    return in_model_folders((FOLDER,), "*/config.json") | in_model_folders(("text_encoders",), "**/*ace15*.safetensors")


def _soundfonts() -> dict[str, Path]:
    return in_model_folders((FOLDER,), "**/*.[sS][fF]2")


def _loras() -> dict[str, Path]:
    return in_model_folders(("loras",), "**/*.safetensors")


def _chosen(name: str, published: tuple[str, ...], local: dict[str, Path]) -> str | Path | None:
    if name == _DEFAULT:
        return None
    if name not in published and name not in local:
        raise MusicLayoutError(
            f"{name!r} is not in ComfyUI's model folders. Accepted: {', '.join([*published, *local])}."
        )
    return local.get(name, name)


def _search_folders() -> list[Path]:
    folders = [Path(folder) for kind in _SEARCHED for folder in folder_paths.get_folder_paths(kind)]
    return [*folders, Path(folder_paths.__file__).parent / "comfy" / "text_encoders"]  # has the Qwen tokenizer


def add_missing_files_route() -> None:
    @PromptServer.instance.routes.post("/musiclayout/missing")
    async def missing(request: web.Request) -> web.Response:
        chosen = await request.json()
        model, lm = str(chosen["model"]), DEFAULT_LM if chosen["lm"] == _DEFAULT else str(chosen["lm"])
        files = await asyncio.to_thread(missing_files, model, lm, _search_folders(), FOLDER)
        return web.json_response({"files": files})


class LoadModel(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutLoadModel",
            display_name="Load Music Model",
            category=CATEGORY,
            description="ACE-Step 1.5 for finished audio, or the built-in mini, which needs no download.",
            inputs=[
                io.Combo.Input(
                    "model",
                    options=[*MODEL_NAMES, *usable(_local_models(), check_model)],
                    default=DEFAULT_NAME,
                    tooltip="ACE-Step files that ComfyUI already has are used. What is missing is downloaded.",
                ),
                io.Combo.Input(
                    "lm",
                    options=[_DEFAULT, *LM_NAMES, *usable(_local_lms(), check_lm)],
                    tooltip="ACE-Step's LM.",
                    **ADVANCED,
                ),
                io.Combo.Input(
                    "variant",
                    options=[_DEFAULT, *VARIANTS],
                    tooltip="Only for an ACE-Step file whose name does not say what it is.",
                    **ADVANCED,
                ),
                io.Combo.Input(
                    "soundfont",
                    options=[_DEFAULT, *usable(_soundfonts(), check_soundfont)],
                    tooltip="The SF2 file that mini plays through, from models/musiclayout.",
                    **ADVANCED,
                ),
                LorasSocket.Input("loras", optional=True),
                io.Boolean.Input(
                    "lm_int8",
                    default=False,
                    tooltip="Round the weights of ACE-Step's LM to 8 bits: for an LM that would not fit the card.",
                    **ADVANCED,
                ),
            ],
            outputs=[ModelSocket.Output("model")],
        )

    @classmethod
    def execute(
        cls,
        model: str,
        lm: str = _DEFAULT,
        variant: str = _DEFAULT,
        soundfont: str = _DEFAULT,
        loras: tuple = (),
        lm_int8: bool = False,
    ) -> io.NodeOutput:
        loaded = load_model(
            _chosen(model, MODEL_NAMES, _local_models()) or DEFAULT_NAME,
            lm=_chosen(lm, LM_NAMES, _local_lms()),
            variant=_chosen(variant, VARIANTS, {}),
            soundfont=_chosen(soundfont, (), _soundfonts()),
            loras=loras,
            lm_int8=lm_int8,
            search_folders=_search_folders(),
            download_folder=folder_paths.get_folder_paths(FOLDER)[0],
            placement=ComfyPlacement(),
            progress=NodeProgress(),
        )
        return io.NodeOutput(loaded, ui={"text": []})  # in place of the notice of missing files


class AddLora(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutLora",
            display_name="Add Music LoRA",
            category=CATEGORY,
            description="A LoRA, DoRA, LoKr or LoHa for ACE-Step's DiT or LM, merged when the model loads.",
            inputs=[
                io.Combo.Input("lora", options=usable(_loras(), check_lora) or [_NO_LORA]),
                io.Float.Input("strength", default=1.0, min=-4.0, max=4.0, step=0.05),
                LorasSocket.Input("loras", optional=True, tooltip="Further LoRAs, to stack them."),
            ],
            outputs=[LorasSocket.Output("loras")],
        )

    @classmethod
    def execute(cls, lora: str, strength: float, loras: tuple = ()) -> io.NodeOutput:
        path = None if lora == _NO_LORA else _chosen(lora, (), _loras())
        if not path:
            raise MusicLayoutError("No LoRA is chosen. Put one in ComfyUI's models/loras, press R and choose it.")
        return io.NodeOutput((*loras, Lora(path, strength)))


NODES = [LoadModel, AddLora]
