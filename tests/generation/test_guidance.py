from itertools import product

import pytest
import torch

from musiclayout.generation import RenderSettings, compose, render
from musiclayout.generation.flow_matching import schedule
from musiclayout.generation.guidance import Guidance, branch_weights
from musiclayout.generation.settings import derive_seed
from musiclayout.generation.steering import song_text
from musiclayout.models.interface import Branch

from ..songs import SHORT


@pytest.mark.parametrize("scales", list(product((0.5, 1, 2), repeat=3)))
def test_collected_weights_equal_the_four_term_formula(scales):
    f_u, f_k, f_kl, f_klc = predictions = torch.randn(4, 7, 3, generator=torch.Generator().manual_seed(0))
    formula = f_u + scales[0] * (f_k - f_u) + scales[1] * (f_kl - f_k) + scales[2] * (f_klc - f_kl)
    guidance = Guidance(scales, projected=False)
    torch.testing.assert_close(guidance(predictions[[branch.value for branch in guidance.branches]]), formula)


@pytest.mark.parametrize(("scales", "n_passes"), [((1, 1, 1), 1), ((1, 7, 7), 2), ((1, 2, 1), 3), ((2, 3, 4), 4)])
def test_branches_of_zero_weight_are_not_run(scales, n_passes):
    assert len(branch_weights(scales)) == n_passes


def test_the_turbo_schedule_is_upstreams():
    assert schedule(8, 3) == pytest.approx([1, 0.954545, 0.9, 0.833333, 0.75, 0.642857, 0.5, 0.3, 0], abs=1e-6)


@pytest.fixture(scope="module")
def codes(mini):
    return compose(mini, "playful staccato pop", SHORT)[0]


def test_scales_of_one_are_the_unguided_pass(mini, codes):
    text = song_text(codes.conditions, SHORT, codes.settings.steering, mini.wording)
    with mini.denoiser(text, SHORT, codes.indices, [Branch.CODES_LYRICS_CAPTION], None) as denoiser:
        x = torch.randn(denoiser.latent_shape, generator=torch.Generator().manual_seed(derive_seed("noise", 0, 0)))
        for t in (1, 0.75, 0.5, 0.25):
            x = x - 0.25 * denoiser(x, t)[0]
    assert torch.equal(render(mini, codes, RenderSettings((1, 1, 1), steps=4, shift=1)).latents, x)


@pytest.mark.parametrize("scales", [(2, 1, 1), (1, 2, 1), (1, 1, 2)])
def test_each_scale_changes_the_audio(mini, codes, scales):
    plain, guided = (render(mini, codes, RenderSettings(each)).waveform for each in ((1, 1, 1), scales))
    assert (guided - plain).norm() > 0.01 * plain.norm()


def test_caption_guidance_makes_staccato_shorter(mini, codes):
    gates = [
        mini.score(render(mini, codes, RenderSettings((1, 1, scale))).latents).gate[:12, 2].mean() for scale in (0, 1)
    ]
    assert gates[1] < gates[0] - 0.15


def test_guidance_on_a_distilled_model_warns(ace_step, caplog):
    render(ace_step, *compose(ace_step, "pop", SHORT), RenderSettings((1, 2, 1), steps=1))
    assert "distilled" in caplog.text
