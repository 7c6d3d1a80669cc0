"""Against ComfyUI's native ACE-Step modules, which run the published weights. One process answers everything."""

import sysconfig
from pathlib import Path

import pytest
import torch

import musiclayout
from musiclayout.models.acestep import prompts
from musiclayout.models.acestep.architecture import published_architecture, stored_shapes
from musiclayout.models.interface import Text

from ..random_checkpoints import comfyui_vae, prefixed, random_tensors, small_architecture
from .references import assert_agrees

TEXT = Text("Dreamy synth-pop: 80's pads, café «mood» 🎹", "[Verse]\n夜空の星\nIt's late\n\n[Chorus]\nOh!", "ja")
METADATA = prompts.Metadata(bpm=118, duration=95, keyscale="F# minor", timesignature=3)
PACKAGES = [str(Path(musiclayout.__file__).parents[1]), sysconfig.get_path("purelib")]


def true_shapes(kind, **choice):
    return stored_shapes(published_architecture(**choice).empty_networks(), kind)


@pytest.fixture(scope="module")
def questions():
    small, generator = small_architecture(), torch.Generator().manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_heads": 4}
    sizes |= {f"encoder_{name}": size for name, size in sizes.items()}
    sizes |= {"num_kv_heads": 2, "head_dim": 16, "text_hidden_dim": 8, "fsq_dim": 32}
    sizes |= {"num_dit_layers": 3, "num_lyric_layers": 2, "num_timbre_layers": 2}
    # ComfyUI's lyric and timbre encoders lack upstream's sliding window, so these inputs are shorter than it.
    inputs = {"noisy": (1701, 64), "context": (1701, 128), "text": (20, 8), "lyrics": (100, 8), "timbre": (100, 64)}
    return {
        "true_size_shapes": {"questions": {"2b": true_shapes("DiT"), "xl": true_shapes("DiT", xl=True)}},
        "run_dit_file": {
            "sizes": sizes,
            "tensors": random_tensors(small, "DiT"),
            "t": torch.tensor([0.75]),
            **{name: torch.randn(1, *shape, generator=generator) for name, shape in inputs.items()},
        },
        "run_vae": {
            "width": small.vae_width,
            "tensors": comfyui_vae(random_tensors(small, "VAE")),
            "latents": torch.randn(1, 64, 20, generator=generator),
        },
        "prompt_ids": {**vars(TEXT), **vars(METADATA), "timesignature": "3"},
        "silence": {"n_frames": 750},
        "capacity_beside_a_forgotten_model": {"packages": PACKAGES},
    }


@pytest.fixture(scope="module")
def answers(ask_comfyui, questions):
    return ask_comfyui(questions)


def test_every_name_and_shape_at_true_size(answers):
    vae = {name: torch.empty(shape, device="meta") for name, shape in true_shapes("VAE").items()}
    assert answers["true_size_shapes"] == {
        "2b": true_shapes("DiT"),
        "xl": true_shapes("DiT", xl=True),
        "text encoder": prefixed("model.", true_shapes("text encoder")),
        "1.7b": prefixed("model.", true_shapes("LM")),
        "4b": prefixed("model.", true_shapes("LM", lm="4b")),
        "VAE": {name: tuple(tensor.shape) for name, tensor in comfyui_vae(vae, parametrized=True).items()},
    }


def test_condition_encoder_and_dit(models, questions, answers):
    given, theirs, stages = questions["run_dit_file"], answers["run_dit_file"], models["2b"].stages
    (states,) = stages.network("conditions")([given["text"][0]], given["lyrics"][0], given["timbre"][0])
    assert_agrees(states[None], theirs["states"])
    dit, x = stages.network("dit"), torch.cat([given["context"], given["noisy"]], -1)
    assert_agrees(dit(x, given["t"], dit.condition(states[None])), theirs["velocity"])


def test_vae(models, questions, answers):
    theirs, stages = answers["run_vae"], models["xl"].stages
    assert_agrees(stages.network("vae_decoder")(questions["run_vae"]["latents"]), theirs["waveform"])
    assert_agrees(stages.network("vae_encoder")(theirs["waveform"]), theirs["posterior"])


def test_the_dits_prompts_have_the_same_tokens(models, answers):
    encode = models["2b"].vocabulary.encode
    assert encode(prompts.dit_caption(TEXT.caption, METADATA)) == answers["prompt_ids"]["qwen3_06b"]
    assert encode(prompts.dit_lyrics(TEXT)) == answers["prompt_ids"]["lyrics"]


def test_the_lms_prompt_differs_only_by_upstreams_later_changes(models, answers):
    """ComfyUI has the form from before April 2026, which closes the turn, and leaves out caption and language."""
    encode = models["2b"].vocabulary.encode
    theirs = answers["prompt_ids"]["lm_prompt"]
    ours = encode([*prompts.before_metadata(TEXT), prompts.as_yaml(**vars(METADATA)), *prompts.AFTER_METADATA])
    assert theirs == ours + encode([151645, "\n"])


def test_silence_without_its_file(models, answers):
    torch.testing.assert_close(models["xl"].silence.frames(750), answers["silence"], atol=6e-4, rtol=0)


def test_another_packs_forgotten_model_is_no_obstacle(answers):
    answer = answers["capacity_beside_a_forgotten_model"]
    assert answer["loaded"] == [None] and answer["capacity"] > 0
