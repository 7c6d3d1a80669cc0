"""FullDiT's recipe on ACE-Step's DiT: flow matching with EMDC, and with each condition dropped on its own."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from ...errors import MusicLayoutError
from ...files import atomic_write, write_json
from ...generation import Conditions, Steering
from ...generation.flow_matching import schedule
from ...generation.processes import Processes
from ...generation.settings import derive_seed
from ...generation.steering import song_text
from ...models.acestep import prompts
from ...models.acestep.architecture import stored_name
from ...models.acestep.encoders import N_CODES, fsq_values
from ...models.acestep.model import AceStepModel
from ...models.interface import Defaults
from ...models.nn.dit import Conditioning, DiT
from ..dataset.store import Dataset, Item
from ..dropout import draw_kept_conditions
from ..emdc import Corruption, ErrorProfile, corruption_strength, measure_errors
from ..replica import Loss
from .adapting import make_trainable, merged
from .run import Run, save_weights
from .sequences import Sequences
from .settings import Settings
from .tuned_lm import TunedLM

log = logging.getLogger(__name__)
_MEASURED_PIECES = 200
_SILENCE_FRAMES = 15000  # as in upstream's file


def train_renderer(
    model: AceStepModel, dataset: Dataset, folder: Path, settings: Settings, processes: Processes
) -> dict[str, Any]:
    """Tune `model`'s DiT to the errors of its LM. Returns the run's record."""
    if not settings.stage.epochs:
        raise MusicLayoutError("With 0 epochs there is nothing to train.")
    base, variant = model.fingerprint, model.variant
    run = Run(folder, settings, processes, network="renderer", base=base, variant=variant, dataset=dataset.digest)
    if run.record["finished"]:
        return run.record
    if model.defaults.guidance_is_distilled and processes.is_main:
        log.warning("%s is distilled, which long training undoes. sft and base are better to tune.", model.name)
    if "lm_errors" not in run.record:
        run.note(lm_errors=processes.agree(asdict(lm_errors(model, dataset.development[:_MEASURED_PIECES]))))
    corrupt = Corruption([code_vectors(model)], ErrorProfile(**run.record["lm_errors"]))
    renderer = TunedRenderer(model)
    make_trainable(renderer.dit, settings)
    epoch_steps = run.batches_per_pass(len(dataset.training))

    def loss(item: Item, seed: int, strength: float, kept: Sequence[bool]) -> Tensor:
        generator, codes, clean = torch.Generator().manual_seed(seed), item.tensor("codes"), item.tensor("latents")
        t, noise = _draw_time(model.defaults, generator), torch.randn(clean.shape, generator=generator)
        if strength and kept[0]:
            codes = corrupt(codes, strength, generator)
        velocity = renderer.velocity(item, codes, kept, clean.lerp(noise, t), t)
        return functional.mse_loss(velocity, (noise - clean).to(velocity.device))

    def losses(step: int) -> Iterator[Loss]:
        strength = corruption_strength(step / (settings.stage.epochs * epoch_steps))
        generator = torch.Generator().manual_seed(derive_seed("dropout", settings.seed, step))
        for place in (batch := run.batch(len(dataset.training), step)):
            seed, kept = derive_seed(settings.seed, step, place), draw_kept_conditions(generator).tolist()
            compute = partial(loss, dataset.training[place], seed, strength, kept)
            yield Loss("with codes" if kept[0] else "without", compute, 1 / len(batch))

    # With every condition and spoilt codes, as in generation, and with the same noise each time.
    development = [
        Loss("development", partial(loss, item, seed, 1.0, (True, True, True)), 1 / len(dataset.development))
        for seed, item in enumerate(dataset.development)
    ]
    trained = run.fit("renderer", settings.stage, renderer.dit, losses, epoch_steps, development)
    run.write(
        lambda: (
            _save_lora(folder, trained, settings.lora_rank) if settings.lora_rank else _save_dit(folder, model, trained)
        )
    )
    run.finish()
    return run.record


class TunedRenderer:
    """The DiT alone learns. The networks that encode its conditions are frozen, and are `model`'s own."""

    def __init__(self, model: AceStepModel) -> None:
        self._model = model
        self.dit: DiT = model.stages.separate_network("dit")
        for layer in self.dit.layers:
            layer.get_submodule("cross_attn").register_forward_pre_hook(_project_condition)

    def velocity(self, item: Item, codes: Tensor, kept: Sequence[bool], noisy: Tensor, t: float) -> Tensor:
        """`kept` says which of the codes, the lyrics and the caption it is given."""
        model, (has_codes, has_lyrics, has_caption) = self._model, kept
        text = prompts.checked(
            song_text(Conditions.of(item.prompt), item.layout, Steering(), model.wording), model.vocabulary
        )
        if has_lyrics or has_caption:
            sung = text if has_lyrics else replace(text, lyrics="")
            (condition,) = model.encode_conditions([text.caption if has_caption else ""], sung, item.layout, None)
        else:
            condition = model.null_condition()
        source = model.detokenize(codes) if has_codes else model.silence.frames(len(noisy))
        x = torch.cat([source, torch.ones_like(source), noisy], 1)[None].to(model.stages.activations)
        states = self.dit.condition_embedder(condition[None].to(x))
        conditioning = Conditioning([states] * len(self.dit.layers), None)
        return self.dit(x, torch.full((1,), t, device=x.device), conditioning)[0].float()


def _project_condition(attention: nn.Module, inputs: tuple) -> tuple:
    """Generation works out all layers' keys and values first. Here each does its own, while FSDP has its weights."""
    *others, states = inputs
    return *others, attention.keys_values(states)  # type: ignore[operator]


@torch.no_grad()
def lm_errors(model: AceStepModel, items: Sequence[Item]) -> ErrorProfile:
    """How the frozen LM does on these pieces' codes, under teacher forcing."""
    network, sequences = TunedLM(model).to(model.stages.placement.device), Sequences(model)

    def predictions() -> Iterator[tuple[list[Tensor], Tensor]]:
        for item in tqdm(items, "the LM's errors", leave=False, delay=0.5):
            example = sequences.codes(item.prompt, item.layout, item.tensor("codes"))
            for hidden, true in network.in_parts(example):
                yield [network.logits("codes", hidden)], true[:, None]

    return measure_errors(predictions())


@torch.no_grad()
def code_vectors(model: AceStepModel) -> Tensor:
    """Vectors [codes, 7] at the same angles as the quantiser's outputs, which are an affine map of six values."""
    lift = model.stages.network("detokenizer").project_out
    triangle = torch.linalg.qr(torch.cat([lift.weight, lift.bias[:, None]], 1).float().cpu()).R
    vectors = functional.pad(fsq_values(torch.arange(N_CODES)), (0, 1), value=1) @ triangle.T
    return vectors.to(model.stages.placement.device)


def _draw_time(defaults: Defaults, generator: torch.Generator) -> float:
    """A distilled model is only ever run at its few steps' times. Others get a logit-normal time."""
    if defaults.guidance_is_distilled:
        return float(
            schedule(defaults.steps, defaults.shift)[int(torch.randint(defaults.steps, (), generator=generator))]
        )
    return float(torch.randn((), generator=generator).sigmoid())


def _save_lora(folder: Path, trained: Mapping[str, Tensor], rank: int) -> None:
    """As upstream's LoRAs are written."""
    layers = sorted({name.split(".")[-3] for name in trained})
    config = {"peft_type": "LORA", "r": rank, "lora_alpha": rank, "target_modules": layers}
    write_json(folder / "adapter_config.json", config)
    save_weights(
        folder / "adapter_model.safetensors", {f"base_model.model.{name}": each for name, each in trained.items()}
    )


def _save_dit(folder: Path, model: AceStepModel, trained: Mapping[str, Tensor]) -> None:
    part = model.stages.parts["DiT"]
    stored = {name: part.read(name) for name in part.shapes}
    weights = merged(stored, {stored_name("dit", name): each for name, each in trained.items()})
    save_weights(folder / "model.safetensors", weights)
    with atomic_write(folder / "silence_latent.pt") as temporary, temporary.open("wb") as file:
        torch.save(model.silence.frames(_SILENCE_FRAMES).T[None].contiguous(), file)
    config = {"is_turbo": model.defaults.guidance_is_distilled, "musiclayout_variant": model.variant}
    write_json(folder / "config.json", config)
