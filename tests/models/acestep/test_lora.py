import json

import pytest
import torch
from safetensors.torch import load_file, save_file

from musiclayout.errors import MusicLayoutError
from musiclayout.models.acestep import Lora

from ...random_checkpoints import write_file

RANK = 4


@pytest.fixture
def write_lora(tmp_path):
    """Returns the folder, and B A."""

    def write(layer, shape=(64, 32), config=None, name="lora", **more):
        down, up = torch.randn(RANK, shape[1]), torch.randn(shape[0], RANK)
        tensors = {f"base_model.model.{layer}.lora_A.weight": down, f"base_model.model.{layer}.lora_B.weight": up}
        write_file(tmp_path / name / "adapter_model.safetensors", tensors | more)
        (tmp_path / name / "adapter_config.json").write_text(json.dumps({"r": RANK, "lora_alpha": 8, **(config or {})}))
        return tmp_path / name, up @ down

    return write


def changes(model, changed):
    stock, adapted = (
        {
            f"{stage} {name}": weight.float()
            for stage in ("dit", "lm", "text_encoder")
            for name, weight in each.stages.separate_network(stage).named_parameters()
        }
        for each in (model, changed)
    )
    return {name: weight - stock[name] for name, weight in adapted.items() if not torch.equal(weight, stock[name])}


@pytest.mark.parametrize(
    ("layer", "shape", "config", "changed", "scale"),
    [
        ("layers.1.cross_attn.q_proj", (64, 32), {}, "dit layers.1.cross_attn.q_proj", 2),
        ("layers.1.self_attn.q_proj", (64, 32), {"use_rslora": True}, "dit layers.1.self_attn.q_proj", 4),
        ("layers.1.self_attn.q_proj", (64, 32), {"alpha_pattern": {"q_proj": 2}}, "dit layers.1.self_attn.q_proj", 0.5),
        ("model.layers.0.mlp.up_proj", (24, 16), {}, "lm layers.0.mlp.up_proj", 2),
        ("layers.3.mlp.up_proj", (24, 16), {}, "lm layers.3.mlp.up_proj", 2),
    ],
)
def test_a_lora_adds_its_scaled_product(load, model, original, write_lora, layer, shape, config, changed, scale):
    folder, product = write_lora(layer, shape, config)
    found = changes(model, load(original, loras=[Lora(folder, -0.5)]))
    torch.testing.assert_close(found, {f"{changed}.weight": -0.5 * scale * product}, rtol=0.01, atol=0.01)


def test_loras_add_up_and_each_strength_has_its_fingerprint(load, model, original, write_lora):
    (first, a), (second, b) = (write_lora("layers.0.self_attn.q_proj", name=name) for name in "ab")
    (change,) = changes(model, load(original, loras=[(first, 1), (second, 0.25)])).values()
    torch.testing.assert_close(change, 2 * a + 0.5 * b, rtol=0.01, atol=0.01)
    fingerprints = {load(original, loras=[lora]).fingerprint for lora in [(first, 1), (first, 0.5), (second, 1)]}
    assert len(fingerprints | {model.fingerprint}) == 4


@pytest.mark.parametrize(
    ("layer", "options", "message"),
    [
        (
            "layers.9.cross_attn.q_proj",
            {},
            "layers.9.cross_attn.q_proj, which this ACE-Step 1.5 model does not have",
        ),
        ("layers.0.cross_attn.q_proj", {"shape": (64, 40)}, "a model of another size"),
        ("layers.0.cross_attn.q_proj", {"x.oft_blocks": torch.ones(1)}, "x.oft_blocks. Accepted: LoRA"),
        (
            "layers.0.mlp.up_proj",
            {"shape": (48, 32), "layers.1.mlp.up_proj.lora_A.weight": torch.ones(4, 32)},
            "up_proj lacks a factor",
        ),
    ],
)
def test_a_lora_that_does_not_fit_is_refused(load, original, write_lora, layer, options, message):
    with pytest.raises(MusicLayoutError, match=message):
        load(original, loras=[Lora(write_lora(layer, **options)[0])])


def test_a_missing_lora_or_a_strength_that_is_no_number_is_refused(load, original, write_lora, tmp_path):
    with pytest.raises(MusicLayoutError, match="no such file"):
        load(original, loras=[Lora(tmp_path / "absent.safetensors")])
    with pytest.raises(MusicLayoutError, match="strength is nan"):
        load(original, loras=[Lora(write_lora("layers.0.self_attn.q_proj")[0], float("nan"))])


def test_a_lora_reaches_the_fused_lm(load, original, write_lora):
    folder, _ = write_lora("model.layers.0.mlp.up_proj", (24, 16))
    stages, x = load(original, loras=[Lora(folder)]).stages, torch.randn(1, 5, 16)
    torch.testing.assert_close(stages.network("lm")(x), stages.separate_network("lm")(x))
    assert not torch.allclose(stages.network("lm")(x), load(original).stages.network("lm")(x), atol=0.01)


def test_diffusers_names_and_settings_give_the_same_lora(load, model, original, write_lora, tmp_path):
    folder, _ = write_lora("layers.1.self_attn.o_proj", (32, 64))
    tensors = load_file(folder / "adapter_model.safetensors")
    theirs = {f"transformer.layers.1.self_attn.to_out.0.{key[-13:]}": each for key, each in tensors.items()}
    settings = {"lora_adapter_metadata": json.dumps({"transformer.r": RANK, "transformer.lora_alpha": 8})}
    save_file(theirs, tmp_path / "pytorch_lora_weights.safetensors", settings)
    first, second = (load(original, loras=[Lora(path)]) for path in (folder, *tmp_path.glob("*.safetensors")))
    torch.testing.assert_close(changes(model, first), changes(model, second))
    assert first.fingerprint == second.fingerprint != model.fingerprint


def test_pefts_dora_gives_each_row_its_magnitude(load, original, write_lora):
    layer, magnitude = "layers.0.self_attn.q_proj", torch.rand(64) + 0.5
    folder, product = write_lora(layer, **{f"base_model.model.{layer}.lora_magnitude_vector": magnitude})
    stock, merged = (
        load(original, loras=loras).stages.network("dit").get_submodule(layer).weight.float()
        for loras in ([], [Lora(folder)])
    )
    expected = magnitude[:, None] * torch.nn.functional.normalize(stock + 2 * product)
    torch.testing.assert_close(merged, expected, rtol=2**-8, atol=1e-6)


@pytest.mark.parametrize(
    ("root", "stage", "shape"),
    [
        ("text_encoders.qwen3_2b.transformer.model", "lm", (24, 16)),
        ("text_encoders.qwen3_06b.transformer.model", "text_encoder", (24, 8)),
    ],
)
def test_comfyuis_names_reach_the_qwen_models(load, model, original, tmp_path, root, stage, shape):
    file = write_file(tmp_path / "a.safetensors", {f"{root}.layers.1.mlp.up_proj.diff": torch.ones(shape)})
    found = changes(model, load(original, loras=[Lora(file)]))
    torch.testing.assert_close(found, {f"{stage} layers.1.mlp.up_proj.weight": torch.ones(shape)}, rtol=0, atol=0.01)


def test_a_folder_from_ace_steps_lokr_trainer_loads_and_one_for_xl_is_refused(load, model, original, tmp_path):
    def write(n_rows):
        shapes = {"lokr_w1": (n_rows, 4), "lokr_w2": (8, 8)}
        tensors = {f"lycoris_layers_0_self_attn_q_proj.{role}": torch.ones(shape) for role, shape in shapes.items()}
        return [Lora(write_file(tmp_path / str(n_rows) / "lokr_weights.safetensors", tensors).parent)]

    assert list(changes(model, load(original, loras=write(8)))) == ["dit layers.0.self_attn.q_proj.weight"]
    with pytest.raises(MusicLayoutError, match="a model of another size"):
        load(original, loras=write(16))


def test_a_lora_has_the_fingerprint_that_takes_of_release_0_1_hold(load, original, write_lora):
    folder, _ = write_lora("layers.0.self_attn.q_proj")
    tensors = load_file(folder / "adapter_model.safetensors")
    write_file(
        folder / "adapter_model.safetensors",
        {key: torch.full_like(tensors[key], len(tensors[key]) / 8) for key in tensors},
    )
    (adapter,) = load(original, loras=[Lora(folder, 0.5)]).stages._adapters
    assert adapter.digest().hex()[:16] == "8bed5cae86286a76"
