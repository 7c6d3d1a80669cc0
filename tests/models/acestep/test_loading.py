import json
import math
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
from safetensors.torch import load_file

from musiclayout.errors import MusicLayoutError
from musiclayout.layout import KEYS
from musiclayout.models import load_model
from musiclayout.models.acestep import ACE_STEP_NAMES, architecture, checkpoint
from musiclayout.models.acestep.architecture import published_architecture, stored_shapes
from musiclayout.models.interface import Text

from ...random_checkpoints import (
    prefixed,
    random_tensors,
    small_architecture,
    write_checkpoints,
    write_file,
    write_folder,
)

TURBO = "ace-step-1.5-turbo"


@pytest.mark.parametrize(
    ("choice", "kind", "n_tensors", "n_parameters"),
    [
        ({}, "DiT", 677, 2_393_872_518),
        ({"xl": True}, "DiT", 829, 4_987_310_726),
        ({}, "text encoder", 310, 595_776_512),
        ({"lm": "0.6b"}, "LM", 310, 662_884_352),
        ({}, "LM", 310, 1_854_243_840),
        ({"lm": "4b"}, "LM", 398, 4_189_554_176),
    ],
)
def test_true_sizes(choice, kind, n_tensors, n_parameters):
    shapes = stored_shapes(published_architecture(**choice).empty_networks(), kind)
    assert (len(shapes), sum(map(math.prod, shapes.values()))) == (n_tensors, n_parameters)


@pytest.mark.parametrize("choice", [{}, {"xl": True, "lm": "4b"}, {"lm": "0.6b"}])
def test_true_sizes_are_recognised_from_shapes_alone(choice):
    published = published_architecture(**choice)
    networks = published.empty_networks()
    parts = {kind: SimpleNamespace(shapes=stored_shapes(networks, kind)) for kind, _ in architecture.STAGES.values()}
    assert architecture.architecture_of(parts) == published


def test_true_size_of_the_vae():
    shapes = stored_shapes(published_architecture().empty_networks(), "VAE")
    assert len(shapes) == 365
    assert round(2 * sum(map(math.prod, shapes.values())) / 2**20, 1) == 321.8


@pytest.mark.parametrize("file_layout", ["original", "sharded", "hub_cache", "split", "all_in_one"])
def test_every_layout_gives_the_same_weights_by_path_and_by_name(load, model, tmp_path, file_layout):
    path = write_checkpoints(tmp_path / "models", file_layout)
    by_path, by_name = load(path), load(TURBO, search_folders=[tmp_path / "absent", tmp_path / "models"])
    assert by_path.name == by_name.name == TURBO
    assert by_path.fingerprint == by_name.fingerprint == model.fingerprint
    for stage in architecture.STAGES:
        torch.testing.assert_close(by_name.stages.network(stage).state_dict(), model.stages.network(stage).state_dict())


def test_the_hub_cache_is_searched_unasked(load, empty_hub_cache):
    write_checkpoints(empty_hub_cache, "hub_cache", variant="xl-sft")
    model = load("ACE-Step-1.5-XL-SFT")
    assert (model.name, model.stages.architecture) == ("ace-step-1.5-xl-sft", small_architecture(xl=True))


def test_parts_may_come_from_different_folders_and_the_tokenizer_from_comfyui(load, model, split, tmp_path):
    comfyui, extra = tmp_path / "ComfyUI", tmp_path / "other drive"
    shutil.copytree(split.parents[1], comfyui / "models")
    shutil.move(comfyui / "models/text_encoders/qwen25_tokenizer", comfyui / "comfy/text_encoders/qwen25_tokenizer")
    shutil.move(comfyui / "models/diffusion_models", extra / "audio")
    folders = [extra, comfyui / "models/text_encoders", comfyui / "models/vae"]
    assert load(TURBO, search_folders=folders).fingerprint == model.fingerprint


def test_a_folder_above_one_model_names_that_model(load, original, split):
    assert load(original.parent).name == load(split.parents[1]).name == TURBO


def test_a_path_may_start_at_the_home_folder(model, original, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(original.parent))
    assert load_model(f"~/{original.name}", download=False).fingerprint == model.fingerprint


def test_other_weights_have_another_fingerprint(load, model, original, tmp_path):
    lm = write_folder(tmp_path / "lm", random_tensors(small_architecture(), "LM", seed=1), {})
    assert load(original, lm=lm).fingerprint != model.fingerprint


def test_planning_reads_only_the_lm(model):
    with model.plan_writer(Text("jazz"), lambda logits: 0) as writer:
        writer.choose("bpm", [120.0])
        assert model.stages.loaded == set()
        writer.choose("duration", [30.0])
        writer.choose("key", KEYS)
    assert model.stages.loaded == {"lm"}


def test_the_names_import_no_torch():
    code = (
        "import sys; from musiclayout.models.acestep import ACE_STEP_NAMES, download; sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-I", "-c", code], check=True)


@pytest.fixture
def load_changed_dit(load, split, tmp_path):
    def load_changed(change, name="my_turbo.safetensors", **options):
        tensors = load_file(split)
        change(tensors)
        return load(write_file(tmp_path / "a/b" / name, tensors), search_folders=[split.parents[1]], **options)

    return load_changed


GATE = "decoder.layers.0.mlp.gate_proj.weight"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tensors: tensors.pop(GATE), f"my_turbo.safetensors: it lacks {GATE}"),
        (lambda tensors: tensors.pop("null_condition_emb"), "lacks null_condition_emb"),
        (lambda tensors: tensors.update(surprise=torch.ones(1)), "unknown tensors: surprise"),
        (
            lambda tensors: tensors.update({GATE: torch.ones(7, 32)}),
            rf"{GATE} has shape \[7, 32\] instead of \[48, 32\]",
        ),
        (lambda tensors: tensors.update({GATE: tensors[GATE].to(torch.int8)}), f"{GATE} is I8"),
        (lambda tensors: tensors.update({f"{GATE}_scale": torch.ones(48, 2)}), f"{GATE} is quantised in blocks"),
        (lambda tensors: tensors.clear(), "does not hold an ACE-Step 1.5 DiT"),
    ],
)
def test_a_wrong_tensor_is_named(load_changed_dit, change, message):
    with pytest.raises(MusicLayoutError, match=message):
        load_changed_dit(change)


def test_fp8_with_a_scale_for_each_row(load_changed_dit, model):
    weight = model.stages.parts["DiT"].read(GATE).float()
    scales = weight.abs().amax(1, keepdim=True) / 448
    rounded = (weight / scales).to(torch.float8_e4m3fn)
    loaded, louder = (
        load_changed_dit(
            lambda file, n=n: file.update({GATE: rounded, f"{GATE}_scale": n * scales}), f"turbo{n}.safetensors"
        )
        for n in (1, 2)
    )
    torch.testing.assert_close(loaded.stages.parts["DiT"].read(GATE).float(), weight, rtol=0.07, atol=1e-4)
    assert loaded.fingerprint != louder.fingerprint


def test_a_lost_last_layer_is_noticed_at_a_published_width(load_changed_dit, monkeypatch):
    monkeypatch.setitem(architecture.DIT_DEPTHS, small_architecture().dit.block, 3)
    with pytest.raises(MusicLayoutError, match=r"lacks decoder\.layers\.2\."):
        load_changed_dit(lambda tensors: [tensors.pop(name) for name in list(tensors) if "decoder.layers.2." in name])


@pytest.mark.parametrize("kept_bytes", [0, 100, -1])
def test_a_truncated_file_is_named_and_not_replaced(load, split, original, tmp_path, kept_bytes):
    (tmp_path / split.name).write_bytes(split.read_bytes()[:kept_bytes])
    with pytest.raises(MusicLayoutError, match=f"{split.name} is truncated"):
        load(TURBO, search_folders=[tmp_path, original.parent])


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (OSError("Die Auslagerungsdatei ist zu klein. (os error 1455)"), "larger paging file"),
        (RuntimeError("couldn't create file mapping of <x>, error code: <1455>"), "larger paging file"),
        (RuntimeError("unable to mmap 4787825604 bytes from file <x>: Cannot allocate memory (12)"), "more swap"),
        (MemoryError("Cannot allocate memory (os error 12)"), "more swap"),
        (PermissionError("Permission denied (os error 13)"), "Permission denied"),
    ],
)
def test_a_sound_file_that_the_system_cannot_map_is_not_called_damaged(load, split, monkeypatch, error, message):
    monkeypatch.setattr(checkpoint, "safe_open", Mock(side_effect=error))
    with pytest.raises(MusicLayoutError, match=message) as raised:
        load(split)
    assert "Download" not in str(raised.value)


def test_a_missing_shard_is_named(load, tmp_path):
    path = write_checkpoints(tmp_path, "sharded")
    (path / "model-00002-of-00003.safetensors").unlink()
    with pytest.raises(MusicLayoutError, match=r"model-00002-of-00003\.safetensors is missing"):
        load(path)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("ace-step-1.5-sft", {}, r"DiT \(acestep-v15-sft\) is not in .* downloading is off"),
        (TURBO, {"lm": "ace-step-1.5-lm-4b"}, "acestep-5Hz-lm-4B or qwen_4b_ace15"),
        (TURBO, {"lm": "ace-step-1.5-lm-0.6b"}, "acestep-5Hz-lm-0.6B"),
        ("someone/some-repository", {}, f"Accepted: {', '.join(ACE_STEP_NAMES)}, or a path"),
        ("", {}, "Unknown ACE-Step model ''"),
        (TURBO, {"lm": "7b"}, "Unknown ACE-Step language model '7b'"),
        (TURBO, {"variant": "fast"}, "Unknown ACE-Step variant 'fast'"),
    ],
)
def test_nothing_stands_in_for_what_was_asked(load, split, name, options, message):
    with pytest.raises(MusicLayoutError, match=message):
        load(name, search_folders=[split.parents[1]], **options)


def test_comfyuis_text_encoder_is_not_taken_for_an_lm(load, split):
    with pytest.raises(MusicLayoutError, match="rows for the audio codes"):
        load(split, lm=split.parents[1] / "text_encoders" / "qwen_0.6b_ace15.safetensors")


def test_an_all_in_one_file_brings_its_own_lm_unless_another_is_named(load, model, split, tmp_path):
    path = write_checkpoints(tmp_path, "all_in_one", seed=1)
    folders = [split.parents[1]]
    stock = model.stages.network("lm").norm.weight
    assert not torch.equal(load(path, search_folders=folders).stages.network("lm").norm.weight, stock)
    named = load(path, lm=split.parents[1] / "text_encoders/qwen_1.7b_ace15.safetensors")
    assert torch.equal(named.stages.network("lm").norm.weight, stock)


@pytest.mark.parametrize(
    ("name", "options", "steps", "shift", "guidance"),
    [
        ("acestep_v1.5_base.safetensors", {}, 50, 1, (1, 7, 7)),
        ("acestep-v15-turbo-shift1.safetensors", {}, 8, 1, (1, 1, 1)),
        ("My Turbo (1).safetensors", {}, 8, 3, (1, 1, 1)),
        ("bassline_sft.safetensors", {}, 50, 1, (1, 7, 7)),
        ("mystery.safetensors", {"variant": "sft"}, 50, 1, (1, 7, 7)),
    ],
)
def test_each_variant_has_its_own_defaults(load_changed_dit, name, options, steps, shift, guidance):
    defaults = load_changed_dit(lambda tensors: None, name, **options).defaults
    assert (defaults.steps, defaults.shift, defaults.guidance) == (steps, shift, guidance)
    assert defaults.projected_guidance == (steps == 50) != defaults.guidance_is_distilled


@pytest.mark.parametrize("name", ["mystery.safetensors", "sft_turbo_merge.safetensors"])
def test_a_file_that_does_not_say_its_variant_is_refused(load_changed_dit, name):
    with pytest.raises(MusicLayoutError, match="does not say which ACE-Step variant"):
        load_changed_dit(lambda tensors: None, name)


def test_a_renamed_folder_is_known_by_its_config(load, original, tmp_path):
    shutil.copytree(original, tmp_path / "mine")
    (tmp_path / "mine/config.json").write_text(json.dumps({"is_turbo": False}))
    assert load(tmp_path / "mine", search_folders=[original.parent]).defaults.steps == 50


class RunsCode:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return os.mkdir, (str(self.marker),)


def test_the_silence_file_is_used_and_cannot_run_code(load, model, original, tmp_path):
    assert torch.equal(model.silence.frames(750), torch.load(original / "silence_latent.pt")[0, :, :750].T)
    copy = shutil.copytree(original, tmp_path / "acestep-v15-turbo")
    torch.save(RunsCode(tmp_path / "ran"), copy / "silence_latent.pt")
    with pytest.raises(MusicLayoutError, match=r"silence_latent\.pt is damaged or holds more"):
        load(copy, search_folders=[original.parent])
    assert not (tmp_path / "ran").exists()


def test_an_lm_with_unexplained_tokens_is_refused(load, original, tmp_path):
    small = small_architecture()
    tensors = random_tensors(replace(small, lm=replace(small.lm, vocab_size=217216)), "LM")
    with pytest.raises(MusicLayoutError, match="12 more tokens"):
        load(original, lm=write_file(tmp_path / "lm.safetensors", prefixed("model.", tensors)))
