import json
import math

import pytest
import torch
from torch.nn import functional

from musiclayout.generation import Conditions, Steering
from musiclayout.generation.steering import song_text
from musiclayout.models import load_model
from musiclayout.models.acestep import Lora
from musiclayout.models.acestep.encoders import N_CODES, fsq_values
from musiclayout.models.acestep.wording import PROSE
from musiclayout.models.interface import Branch
from musiclayout.models.placement import Placement
from musiclayout.training.acestep import renderer
from musiclayout.training.acestep.renderer import TunedRenderer, code_vectors, lm_errors
from musiclayout.training.emdc import Corruption, ErrorProfile

from .music import run


def text_of(item):
    return song_text(Conditions.of(item.prompt), item.layout, Steering(), PROSE)


def velocities(model, item, branches, noisy):
    with model.denoiser(text_of(item), item.layout, item.tensor("codes"), branches, None) as denoiser:
        return denoiser(noisy, 0.5)


@torch.no_grad()
def test_dropped_conditions_are_the_four_guidance_branches(ace_step, dataset):
    (item,), tuned = dataset.development, TunedRenderer(ace_step)
    noisy = item.tensor("latents")

    def trained_on(*kept):
        return tuned.velocity(item, item.tensor("codes"), kept, noisy, 0.5)

    branches = velocities(ace_step, item, list(Branch), noisy)
    for branch, expected in zip(Branch, branches, strict=True):
        torch.testing.assert_close(
            trained_on(*(index < branch.value for index in range(3))), expected, atol=1e-4, rtol=0
        )
    for kept in ((False, True, True), (True, False, True)):
        assert (trained_on(*kept) - branches).abs().amax((1, 2)).min() > 1e-2


def test_the_lms_errors_are_those_of_generations_decoder(ace_step, dataset):
    (item,), losses, errors = dataset.development, [], []
    codes = item.tensor("codes")
    with ace_step.code_decoder(item.layout, 1, guided=False) as decoder:
        decoder.prompt(text_of(item))
        for frame, true in enumerate(codes):
            decoder.advance(codes[None, :frame])
            logits = decoder.logits(codes[None, frame, :0])[0]
            losses.append(functional.cross_entropy(logits, true).item())
            errors.append(logits.argmax().item() != true.item())
    profile = lm_errors(ace_step, [item])
    assert profile.losses + profile.error_rates == pytest.approx([sum(each) / len(codes) for each in (losses, errors)])


def test_emdc_replaces_ace_steps_codes_by_their_nearest_in_the_quantisers_space(ace_step):
    corrupt = Corruption([code_vectors(ace_step)], ErrorProfile([0.4], [math.log(5)]))
    clean = torch.tensor([7, 35847, 63999]).repeat(400)[:, None]
    spoilt = corrupt(clean, 1.0, torch.Generator().manual_seed(0))
    assert (spoilt != clean).float().mean() == pytest.approx(0.4, abs=0.04)
    lifted = ace_step.stages.network("detokenizer").project_out(fsq_values(torch.arange(N_CODES)))
    for code in (7, 35847, 63999):
        itself_and_nearest = functional.cosine_similarity(lifted, lifted[code]).topk(11).indices
        assert set(spoilt[clean == code].tolist()) == set(itself_and_nearest.tolist())


@pytest.mark.parametrize("preset", ["lora", "full"])
def test_a_tuned_renderer_loads_as_it_was_trained(base, ace_step, dataset, tuning, tmp_path, monkeypatch, preset):
    networks, strengths = [], []
    fit, corrupt = renderer.Run.fit, Corruption.__call__
    monkeypatch.setattr(renderer.Run, "fit", lambda *given: networks.append(given[3]) or fit(*given))
    monkeypatch.setattr(Corruption, "__call__", lambda *given: strengths.append(given[2]) or corrupt(*given))
    monkeypatch.setattr(renderer, "lm_errors", lambda *_: ErrorProfile([0.5], [1.0]))
    arguments = ["--preset", preset, "--variant", "turbo-shift1", "--epochs", 1, "--batch", 1, "--learning-rate", 0.01]
    assert run("train", "renderer", *tuning, *arguments, "-o", tmp_path) == 0
    assert 1 <= len(strengths) <= 3  # the first of three steps is clean, and development never is
    assert json.loads((tmp_path / "training.json").read_bytes())["lm_errors"] == {"error_rates": [0.5], "losses": [1]}

    options = {"download": False, "placement": Placement("cpu", torch.float32), "search_folders": [base.parent]}
    loaded = (
        load_model(base, loras=[Lora(tmp_path)], **options) if preset == "lora" else load_model(tmp_path, **options)
    )
    assert preset == "lora" or loaded.variant == "turbo-shift1"
    (item,), trained = dataset.development, TunedRenderer(ace_step)
    trained.dit, noisy = networks[0], item.tensor("latents")
    with torch.no_grad():
        expected = trained.velocity(item, item.tensor("codes"), (False, True, True), noisy, 0.5)
        before, after = (
            TunedRenderer(model).velocity(item, item.tensor("codes"), (False, True, True), noisy, 0.5)
            for model in (ace_step, loaded)
        )
    assert (after - expected).norm() < 0.1 * (before - expected).norm()  # the file is bf16
