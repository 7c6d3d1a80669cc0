import json
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.nn import functional

from musiclayout import generation
from musiclayout.errors import MusicLayoutError
from musiclayout.generation import ComposeSettings
from musiclayout.models import load_model
from musiclayout.models.acestep import code_decoder
from musiclayout.models.acestep.constrained_decoding import ConstrainedDecoder
from musiclayout.models.acestep.vocabulary import FIRST_CODE_ID, LAYOUT_TAGS, N_STOCK_TOKENS
from musiclayout.models.interface import Text
from musiclayout.models.placement import Placement
from musiclayout.training.acestep import lm
from musiclayout.training.acestep.controls import derangement, shuffled
from musiclayout.training.acestep.sequences import Example, Sequences
from musiclayout.training.acestep.settings import LM_PRESETS, Stage
from musiclayout.training.acestep.tuned_lm import TunedLM
from musiclayout.training.dataset.sources import as_planned

from ..songs import FULL, QUIET, SHORT, SONG, section, song
from .music import run


@pytest.fixture(scope="module")
def tuned(base, tuned_lm):
    return load_model(base, lm=tuned_lm, download=False, placement=Placement("cpu", torch.float32))


@pytest.fixture
def seen(monkeypatch):
    """The examples that a run trains on, under a loss that costs nothing."""
    examples = []

    def loss(network, example):
        examples.extend([example] * torch.is_grad_enabled())
        return network.hidden(example).square().sum(1).mean() + network.hidden(example)[0, 0]

    monkeypatch.setattr(TunedLM, "loss", loss)
    return examples


def record_of(folder):
    return json.loads((folder / "training.json").read_bytes())


def test_a_dataset_is_trained_on_loaded_and_generated_from(base, tuned_lm, tuned, dataset, tmp_path):
    assert tuned.reads_layouts and not list(tuned_lm.glob("*.checkpoint"))
    (item,) = dataset.development
    loaded_loss = TunedLM(tuned).loss(Sequences(tuned).codes(item.prompt, item.layout, item.tensor("codes")))
    assert [loaded_loss.item()] == pytest.approx(record_of(tuned_lm)["development_losses"]["stage_2"], abs=5e-3)
    assert run("generate", "pop", "--duration", 4, "--model", base, "--lm", tuned_lm, "-o", tmp_path / "a.wav") == 0
    assert generation.load_take(tmp_path / "a.wav").fingerprint == tuned.fingerprint


def test_stage_1_leaves_every_old_weight_bit_identical(ace_step, tuning, tmp_path):
    assert (
        run(
            "train", "lm", *tuning, "--stage-1-epochs", 1, "--epochs", 0, "--stage-1-learning-rate", 0.1, "-o", tmp_path
        )
        == 0
    )
    stored, trained = ace_step.stages.parts["LM"], load_file(tmp_path / "model.safetensors")
    assert len(trained) == len(stored.shapes)
    for name, shape in stored.shapes.items():
        assert torch.equal(trained[f"model.{name}"][: shape[0]].view(torch.int16), stored.read(name).view(torch.int16))
    first = TunedLM(Sequences.with_layouts(ace_step).model).new_rows["embed_tokens"]
    moved = trained["model.embed_tokens.weight"][N_STOCK_TOKENS:] - first
    assert len(moved) == len(LAYOUT_TAGS) and (moved.abs().amax(1) > 0.01).all()


def test_only_the_target_span_bears_loss(tuned):
    network, sequences, outputs = TunedLM(tuned).requires_grad_(True), Sequences(tuned), []
    network.lm.register_forward_hook(lambda module, inputs, output: outputs.append(output))
    layout, tags = song(SHORT.sections[0]), tuned.vocabulary.layout_tokens
    plan, codes = sequences.plan("pop", layout), sequences.codes("pop", layout, torch.tensor([[5], [63999], [0]]))
    assert (plan.targets[0], plan.targets[-1], codes.prefix[-1]) == (tags["<layout>"], *[tags["</layout>"]] * 2)
    assert codes.targets == [FIRST_CODE_ID + code for code in (5, 63999, 0)]
    for example in (plan, codes):
        (gradient,) = torch.autograd.grad(network.loss(example), outputs.pop())
        assert gradient[0].any(1).tolist() == [False] * (len(example.prefix) - 1) + [True] * len(example.targets)


def test_the_loss_of_a_long_sequence_is_the_plain_cross_entropy(ace_step):
    network, example = TunedLM(ace_step), Example("codes", [1, 2], list(range(FIRST_CODE_ID, FIRST_CODE_ID + 300)))
    logits = network.hidden(example) @ network.lm.head_weight[FIRST_CODE_ID:][:64000].float().T
    torch.testing.assert_close(network.loss(example), functional.cross_entropy(logits, torch.arange(300)))


def test_generation_reads_the_very_tokens_of_the_codes_task(ace_step, tuned, monkeypatch):
    read = []
    use = code_decoder._Branch.use
    monkeypatch.setattr(code_decoder._Branch, "use", lambda branch, ids: read.append(ids) or use(branch, ids))
    layout, prompt = song(section("s0", 0, 1, "intro", QUIET), section("s1", 1, 2, "hook", FULL)), "pop, no drums: 1"
    (codes,) = generation.compose(tuned, prompt, layout, settings=ComposeSettings(lm_guidance=2))
    sequences = Sequences.with_layouts(ace_step)
    assert read == [sequences.codes(prompt, layout, codes.indices, dropped).prefix for dropped in (False, True)]


def test_the_planner_can_write_the_very_tokens_of_the_planning_task(ace_step, tuned, monkeypatch):
    """From a layout with a rest and names of its own, neither of which the planner has."""
    layout = as_planned(replace(SONG, sections=SONG.sections[:2] + SONG.sections[3:]))
    example = Sequences.with_layouts(ace_step).plan("pop", layout)
    expected = example.prefix + example.targets

    def favour_expected(self, ids, allowed):
        assert ids == expected[: len(ids)]
        return allowed.index(expected[len(ids)])

    monkeypatch.setattr(ConstrainedDecoder, "_logits", favour_expected)
    with tuned.plan_writer(Text("pop"), lambda index: index) as writer:
        for field, value in {"bpm": 120, "duration": 30, "key": "A minor", "time_signature": "4/4"}.items():
            writer.choose(field, [value])
        for each, family in zip(layout.sections, (0, 1, 1, 2), strict=True):
            for field, value in {"end": each.end_s, "label": each.label, "family": family}.items():
                writer.choose(field, [value])
            if each.variation:
                writer.choose("variation", [each.variation])
            for role in (*each.roles, None):
                writer.choose("role", [role])
        written = writer._decoder.ids
    assert written + tuned.vocabulary.encode(tuned.vocabulary.layout_pieces("</segments>\n</layout>")) == expected


def test_a_killed_run_resumes_to_the_same_file(tuning, tmp_path, monkeypatch, seen, saves_every_step, capsys):
    command = [
        "train",
        "lm",
        *tuning,
        "--preset",
        "paper",
        "--stage-1-epochs",
        1,
        "--epochs",
        2,
        "--learning-rate",
        0.01,
    ]
    assert run(*command, "-o", tmp_path / "whole") == 0
    assert [each.task for each in seen[::3]] == ["plan", "plan", "codes", "plan", "codes"]

    batch = lm._Recipe._batch

    def killed_in_the_second_epoch(recipe, index):
        if index == 1:
            raise KeyboardInterrupt
        return batch(recipe, index)

    with monkeypatch.context() as patch:
        patch.setattr(lm._Recipe, "_batch", killed_in_the_second_epoch)
        assert run(*command, "-o", tmp_path / "killed") == 130
    assert run(*command, "--seed", 1, "-o", tmp_path / "killed") == 1
    assert "seed was 42, not 1" in capsys.readouterr().err
    seen.clear()
    assert run(*command, "--no-gradient-checkpointing", "-o", tmp_path / "killed") == 0
    assert len(seen) == 6 and record_of(tmp_path / "killed") == record_of(tmp_path / "whole")
    whole, resumed = (load_file(tmp_path / name / "model.safetensors") for name in ("whole", "killed"))
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)


def test_the_no_layout_control_has_as_many_steps_and_no_layout(base, ace_step, lm_command, tmp_path, seen):
    assert run(*lm_command, "--control", "no-layout", "-o", tmp_path) == 0
    assert [each.task for each in seen] == ["codes"] * 6
    bracket = ace_step.vocabulary.encode(["["])[0]
    assert all(max(each.prefix) < N_STOCK_TOKENS and each.prefix.count(bracket) <= 1 for each in seen)
    assert not load_model(base, lm=tmp_path, download=False).reads_layouts


def test_the_shuffled_training_control_gives_no_piece_its_own_layout(ace_step, dataset, lm_command, tmp_path, seen):
    assert run(*lm_command, "--control", "shuffled-training", "-o", tmp_path) == 0
    sequences, donated = Sequences.with_layouts(ace_step), shuffled([item.layout for item in dataset.training])
    for item, layout in zip(dataset.training, donated, strict=True):
        assert sequences.plan(item.prompt, layout) in seen and sequences.plan(item.prompt, item.layout) not in seen


def test_shuffled_inference_measures_the_same_codes_under_other_layouts(tuned, dataset):
    own, others = lm.shuffled_inference(tuned, replace(dataset, development=dataset.training[:2]), lm.Processes("cpu"))
    assert own != others and others == pytest.approx(own, abs=0.5)


def test_shuffles_have_no_fixed_point_and_keep_each_pieces_length():
    for count in range(2, 30):
        order = derangement(count)
        assert sorted(order) == list(range(count)) and all(donor != index for index, donor in enumerate(order))
    assert derangement(29) == order
    long, short = shuffled([SONG, replace(SHORT, bpm=90)])
    assert [each.end_s for each in long.sections] == [4, 30] and long.bpm == 120
    assert [each.end_s for each in short.sections] == [4, 10] and short.bpm == 90


def test_the_paper_preset_is_table_8():
    paper = LM_PRESETS["paper"]
    assert (paper.stage_1, paper.stage) == (Stage(10, 1e-4, 5), Stage(100, 3e-5, 10))
    assert (paper.batch, paper.lora_rank, paper.seed) == (48, 0, 42)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--batch", 0], "batch is 0"),
        (["--epochs", 0], "nothing to train"),
        (["--model", "mini"], "train mini"),
        (["--dataset", "nowhere"], "has no dataset.json"),
        (["--control", "shuffled-inference"], "at least 2 pieces"),
        ([], "has other files"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(lm_command, tmp_path, capsys, arguments, cause):
    (tmp_path / "model.safetensors").write_text("someone's model")
    assert run(*lm_command, *arguments, "-o", tmp_path) == 1
    assert cause in capsys.readouterr().err and len(list(tmp_path.iterdir())) == 1


def test_weights_of_a_later_format_are_refused(base, tmp_path):
    save_file({"weight": torch.zeros(1)}, tmp_path / "model.safetensors", {"musiclayout_format": "2"})
    with pytest.raises(MusicLayoutError, match="format version 2"):
        load_model(base, lm=tmp_path, download=False)
