"""Redo on a window."""

from dataclasses import replace

import pytest
import torch

from musiclayout.generation import ComposeSettings, RenderSettings, compose, redo, render
from musiclayout.generation.render import play
from musiclayout.models.progress import no_progress

from ...songs import GROOVE, section, song

RATE = 48_000


def laid_out(*times_s, sung=()):
    sections = (section(f"s{index}", *each, "verse", GROOVE) for index, each in enumerate(times_s))
    return song(*(replace(each, lyrics=f"words of {each.id}" if each.id in sung else "") for each in sections))


def times(excerpt):
    return [(each.id, each.start_s, each.end_s) for each in excerpt.layout.sections]


def test_an_instrumental_is_cut_at_the_edge_of_its_context(model):
    (excerpt,) = model.excerpts(laid_out((0, 40), (40, 60), (60, 100)), [range(200, 300)])
    assert excerpt.frames == range(148, 352)
    assert times(excerpt) == [("s0", 0, 10.4), ("s1", 10.4, 30.4), ("s2", 30.4, 40.8)]


def test_a_sung_section_is_taken_whole_and_others_are_left_out(model):
    layout = laid_out((0, 20), (20, 40), (40, 60), (60, 80), (80, 100), sung=("s0", "s1", "s3", "s4"))
    (excerpt,) = model.excerpts(layout, [range(200, 300)])
    assert excerpt.frames == range(100, 400)
    assert [each.lyrics for each in excerpt.layout.sections] == ["words of s1", "", "words of s3"]


def test_windows_that_meet_are_one_and_each_matches_its_layout(model):
    layout = laid_out((1, 10.13), (10.13, 20), (20, 30), (45, 90), (90, 100.07))
    excerpts = model.excerpts(layout, [range(5, 51), range(100, 150), range(450, 501)])
    assert [each.frames for each in excerpts] == [range(226), range(398, 501)]
    assert [model.code_spans(each.layout)[-1].stop for each in excerpts] == [226, 103]
    assert model.excerpts(layout, [range(501)])[0].layout is layout


@pytest.mark.parametrize("loop", [False, True])
def test_redo_runs_only_a_window_and_sounds_as_a_whole_decode_would(model, loop):
    layout = laid_out((0, 2), (2, 16), (17, 30), (30, 32))
    (codes,) = compose(model, "pop", layout, settings=ComposeSettings(loop=loop))
    take = render(model, codes, RenderSettings(steps=2))
    denoised, decoded = [], []
    model.stages.network("dit").register_forward_hook(lambda _, x, __: denoised.append(x[0].shape[1]))
    hook = model.stages.network("vae_decoder").register_forward_hook(lambda _, x, __: decoded.append(x[0].shape[2]))
    (new,) = redo(model, take, sections="s0")
    hook.remove()
    assert denoised == [310, 310] + [310, 310] * loop  # a loop's opening is played again after its end
    assert sum(decoded) < (260 if loop else 120)  # of 800, with 2 s beside each join to match the level
    assert torch.equal(new.latents[50:800], take.latents[50:800]) and not torch.equal(new.latents, take.latents)
    assert torch.equal(new.waveform[:, 3 * RATE : 31 * RATE], take.waveform[:, 3 * RATE : 31 * RATE])
    ours, whole = (each[:, : 2 * RATE] for each in (new.waveform, play(model, new.codes, new.latents, no_progress)))
    torch.testing.assert_close(ours / ours.norm(), whole / whole.norm(), atol=1e-6, rtol=1e-4)
