"""The model under the real planner, decode loop and sampler."""

import torch

from musiclayout.generation.compose import compose
from musiclayout.generation.render import render
from musiclayout.models.placement import Placement
from musiclayout.planning.planner import plan

from ...random_checkpoints import write_layout_lm


def test_takes_differ_rests_are_silence_and_a_split_batch_starts_alike(load, model, original, layout):
    together = [codes.indices for codes in compose(model, "jazz", layout, seed=3, takes=2)]
    tight = load(original, placement=Placement("cpu", torch.float32, memory_bytes=2**20))
    one_by_one = [codes.indices for codes in compose(tight, "jazz", layout, seed=3, takes=2)]
    # Random weights spread the probability thinly, so rounding can move a draw to a neighbour. The first draws hold.
    assert [codes[0].item() for codes in together] == [codes[0].item() for codes in one_by_one]
    assert not torch.equal(*together)
    assert together[0][12:15].flatten().tolist() == [35847] * 3


def test_a_layout_tuned_lm_plans_composes_and_renders(load, original, tmp_path):
    model = load(original, lm=write_layout_lm(tmp_path))
    planned = plan(model, "slow jazz trio", duration_s=10, seed=1)
    (codes,) = compose(model, "slow jazz trio", planned)
    take = render(model, codes)
    assert take.waveform.shape == (2, round(planned.duration_s * 48000))
    assert take.waveform.std() > 0


def test_an_lm_that_has_to_stream_names_a_smaller_one(load, original, layout, caplog):
    compose(load(original, placement=Placement("cpu", torch.float32, memory_bytes=2**30)), "pop", layout)
    assert not caplog.text
    compose(load(original, placement=Placement("cpu", torch.float32, memory_bytes=2**20)), "pop", layout)
    assert "streamed" in caplog.text and "ace-step-1.5-lm-0.6b" in caplog.text


def test_a_plan_is_fitted_to_hits_and_a_notice_says_that_they_are_not_played(load, original, tmp_path, caplog):
    model = load(original, lm=write_layout_lm(tmp_path))
    planned = plan(model, "rock, 4 seconds, hit at 0:01.5")
    compose(model, "rock", planned)
    assert planned.hits[0].time_s == 1.5 and "is not told of hits" in caplog.text
