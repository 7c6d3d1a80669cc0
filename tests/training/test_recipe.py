import pytest
import torch
from torch import nn

from musiclayout.cli import main
from musiclayout.errors import MusicLayoutError
from musiclayout.generation import compose, load_model, render
from musiclayout.models.interface import Text
from musiclayout.models.mini.tokens import spell_plan
from musiclayout.training import loop
from musiclayout.training.arranger.piece import draft_piece
from musiclayout.training.dropout import draw_kept_conditions
from musiclayout.training.emdc import Corruption, ErrorProfile, corruption_strength, measure_errors
from musiclayout.training.mini.lm import plan_loss, train_new_rows
from musiclayout.training.replica import Loss

from ..songs import SHORT


def test_the_command_trains_a_model_that_loads_and_skips_finished_stages(tmp_path, mini_dataset):
    command = ["train", "mini", "-o", str(tmp_path), "--scale", "0.0005", "--no-synonyms"]
    command += ["--dataset", str(mini_dataset), "--dataset-share", "0.5"]
    assert main(command) == 0
    model = load_model(tmp_path)
    assert render(model, *compose(model, "pop", SHORT)).waveform.shape == (2, 480_000)

    finished = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir() if path.stem != "renderer"}
    (tmp_path / "renderer.safetensors").unlink()
    assert main(command) == 0
    assert {path: path.stat().st_mtime_ns for path in finished} == finished
    assert load_model(tmp_path).fingerprint == model.fingerprint


def test_a_killed_run_resumes_to_the_same_weights(tmp_path, saves_every_step):
    def run(name, killed_at=None, n_steps=8):
        torch.manual_seed(0)
        network, seen = nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 1)), []

        def losses(step):
            if step == killed_at:
                raise KeyboardInterrupt
            seen.append(step)
            inputs = torch.randn(5, 4, generator=torch.Generator().manual_seed(step))
            yield Loss("loss", lambda: network(inputs).square().mean())

        loop.fit(network, loop.muon_and_adamw(network, 0.05), losses, n_steps, tmp_path / name)
        return network.state_dict(), seen

    with pytest.raises(KeyboardInterrupt):
        run("killed", killed_at=5)
    resumed, steps = run("killed")
    assert steps == [5, 6, 7]
    torch.testing.assert_close(resumed, run("whole")[0], rtol=0, atol=0)
    with pytest.raises(MusicLayoutError, match="8 steps, not 9"):
        run("killed", n_steps=9)


def test_early_stopping_waits_its_patience_and_keeps_the_best_weights(tmp_path, saves_every_step):
    """Training pulls the weight past the development optimum at 1. The second run is killed after that best epoch."""

    def run(name, killed_at=None):
        network = nn.ParameterList([torch.zeros(())])

        def losses(step):
            if step == killed_at:
                raise KeyboardInterrupt
            return [Loss("up", lambda: -network[0])]

        stopping = loop.EarlyStopping([Loss("off", lambda: (network[0] - 1).abs())], epoch_steps=2, patience=3)
        loop.fit(network, [torch.optim.SGD(network, 0.25)], losses, 20, tmp_path / name, stopping=stopping)
        return stopping

    whole = run("whole")
    assert whole.history[:3] == [0.5, 0, 0.5] and len(whole.history) == 5 and whole.best_weights == {"0": 1}
    with pytest.raises(KeyboardInterrupt):
        run("killed", killed_at=7)
    resumed = run("killed")
    assert (resumed.history, resumed.best_weights) == (whole.history, whole.best_weights)


def test_stage_1_changes_the_new_rows_and_nothing_else(mini, tmp_path):
    base = mini.folder.composer("base_lm")

    def extended(n_steps):
        torch.manual_seed(0)
        return train_new_rows(base, mini.folder.codec, n_steps, tmp_path / "checkpoint").state_dict()

    before, after = extended(0), extended(2)
    for name, old in base.state_dict().items():
        assert torch.equal(after[name][: len(old)], old)
    new = slice(base.vocabulary.base_size, None)
    assert (after["model.embed_tokens.weight"][new] != before["model.embed_tokens.weight"][new]).any(1).all()


def test_only_the_plan_bears_loss(mini):
    composer, piece, outputs = mini.folder.composer("lm").requires_grad_(True), draft_piece("a"), []
    composer.model.register_forward_hook(lambda module, inputs, output: outputs.append(output))
    (gradient,) = torch.autograd.grad(plan_loss(composer, piece), outputs)
    n_prompt, n_plan = (
        len(composer.vocabulary.opening(Text(piece.caption))),
        sum(map(len, spell_plan(composer.vocabulary, piece.layout))),
    )
    assert gradient[0].any(1).tolist() == [False] * (n_prompt - 1) + [True] * n_plan


def test_emdc_replaces_at_the_lms_error_rate_from_the_nearest_neighbours():
    angles = torch.tensor([0.0, 0.1, 0.9, 1.5, 2.5, 3.0])
    vectors = torch.stack([angles.cos(), angles.sin()], 1) * torch.arange(1, 7)[:, None]
    corrupt = Corruption([vectors, vectors], ErrorProfile([0.1, 0.5], [0.0, 0.7]))
    clean = torch.zeros(40_000, 2, dtype=torch.int64)
    spoilt = corrupt(clean, 1.0, torch.Generator().manual_seed(0))
    for column, rate, n_neighbours in zip(spoilt.T, (0.1, 0.5), (2, 4), strict=True):
        shares = angles[1 : 1 + n_neighbours].cos().softmax(0)
        assert (column.bincount() / len(column)).tolist() == pytest.approx(
            [1 - rate, *(rate * shares).tolist()], abs=0.01
        )
    assert (spoilt > 0).all(1).float().mean() == pytest.approx(0.05, abs=0.01)
    assert not clean.any() and not corrupt(clean, 0.0, torch.Generator()).any()


def test_emdc_starts_clean_and_ramps_as_in_the_paper():
    assert [corruption_strength(step / 150) for step in (0, 30, 35, 40, 150)] == pytest.approx([0, 0, 0.5, 1, 1])


def test_the_error_profile_is_top_1_error_and_loss():
    logits = torch.tensor([[0.8, 0.2], [0.8, 0.2]]).log()
    profile = measure_errors([([logits], torch.tensor([[0], [1]]))])
    assert (profile.error_rates, profile.losses) == ([0.5], [pytest.approx(0.9163, abs=1e-4)])


def test_dropout_gives_every_guidance_branch_and_drops_each_condition_alone():
    generator = torch.Generator().manual_seed(0)
    drawn = [tuple(draw_kept_conditions(generator).int().tolist()) for _ in range(2000)]
    assert all(drawn.count(kept) > 40 for kept in [(0, 0, 0), (1, 0, 0), (1, 1, 0), (1, 1, 1), (0, 1, 1), (1, 0, 1)])
