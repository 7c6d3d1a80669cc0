"""Runs every path through ACE-Step on the CPU and on the pretend device, for test_pretend_device.py.

Its arguments are a folder of checkpoints and the file to write: each path's tensors, or its traceback, by placement.
"""

import sys
import traceback
from dataclasses import replace
from pathlib import Path
from unittest import mock

import torch

from musiclayout import generation as api
from musiclayout.generation import ComposeSettings, RenderSettings, Steering
from musiclayout.layout import Layout, Role, Section
from musiclayout.models import load_model
from musiclayout.models.nn import layers
from musiclayout.models.placement import Placement
from musiclayout.tests.pretend_device import DEVICE, PretendTensor

ROLES = (Role.parse("drums:low:dense:high"), Role.parse("bass:low:med:med"))
SECTIONS = (Section("s0", 0, 2, "verse", ROLES, lyrics="la la"), Section("s1", 2, 4, "chorus", ROLES[:1]))
LAYOUT = Layout(SECTIONS, 120, "A minor", "4/4")
LONGER = replace(LAYOUT, sections=(*SECTIONS, Section("s2", 4, 6, "outro", ROLES[1:])))
WITH_A_REST = replace(LAYOUT, sections=(replace(SECTIONS[0], end_s=1.5), SECTIONS[1]))
REARRANGED = replace(LAYOUT, sections=(SECTIONS[0], replace(SECTIONS[1], roles=ROLES[1:])))
AUDIO = 0.1 * torch.randn(2, 4 * 48_000, generator=torch.Generator().manual_seed(0))
PLACEMENTS = {
    "cpu": {"placement": Placement("cpu", torch.float32)},
    "resident": {"placement": Placement(DEVICE, torch.float32)},
    "streamed": {"placement": Placement(DEVICE, torch.float32, memory_bytes=2**20)},
    "apple": {"placement": Placement(DEVICE, torch.float32)},
    "8-bit": {"placement": Placement(DEVICE, torch.bfloat16), "lm_int8": True},
}


def paths(model, tuned, take, recorded):
    """The takes are the CPU's, so that every placement starts from the same ones. Each path gives tensors."""

    def plan():
        return [torch.tensor(api.plan(each, "slow jazz", duration_s=4).duration_s) for each in (model, tuned)]

    def compose():
        settings = ComposeSettings(loop=True, steering=Steering(reuse=True))
        return [codes.indices for codes in api.compose(model, "jazz", LAYOUT, takes=2, settings=settings)]

    def guide():
        return [api.compose(model, "jazz", LAYOUT, settings=ComposeSettings(steering=Steering(guide=True)))[0].indices]

    def render():
        timbre = api.encode_timbre(model, AUDIO, 48_000)
        return [api.render(model, take.codes, RenderSettings((2, 3, 4), steps=2), timbre=timbre).waveform]

    def redo():
        return [each.waveform for each in api.redo(model, take, sections=["s1"])]

    def stems():
        return list(api.stems_of(model, take).values())

    def record():
        return [take_of_recording(model).latents]

    def repaint():
        return [api.redo(model, recorded, sections=["s1"])[0].waveform]

    def extend():
        return [api.redo(model, recorded, LONGER)[0].waveform]

    def cover():
        return [api.redo(model, recorded, prompt="metal", strength=0.5)[0].waveform]

    def rearrange():
        return [api.redo(model, take, REARRANGED)[0].waveform]

    def conform():
        """Conforming needs no model, but a redo afterwards encodes the conformed audio."""
        song = api.conform(take, WITH_A_REST).song
        assert song.conformed_to
        return [api.redo(model, song, sections=["s1"])[0].waveform]

    def insist():
        """Noise fails the check, so every section is made again."""
        return [api.insist(model, take, rounds=1).take.waveform]

    return plan, compose, guide, render, redo, stems, record, repaint, extend, cover, rearrange, conform, insist


def take_of_recording(model):
    return api.take_from_audio(model, api.Recording("song", AUDIO, 48_000), "pop", LAYOUT)


def outcome(path):
    try:
        tensors = path()
        assert all(each.is_cpu for each in tensors), "A result was left on the device."
        return tensors
    except Exception:
        return traceback.format_exc()


def planted_faults(load, take):
    """A streamed weight that is not fetched, and positions that are counted in main memory."""

    def forgetful_arange(*bounds, device=None, arange=torch.arange, **options):
        return arange(*bounds, **options)

    def outcomes(owner, name, fault, placement):
        models = [load(**PLACEMENTS[each]) for each in ("cpu", placement)]
        with mock.patch.object(owner, name, fault):
            return [outcome(lambda each=each: [api.render(each, take.codes).waveform]) for each in models]

    return {
        "unfetched weight": outcomes(layers, "like", lambda weight, x: weight.to(x.dtype), "streamed"),
        "forgotten device": outcomes(torch, "arange", forgetful_arange, "resident"),
    }


def main(folder, file):
    def load(**options):
        model = load_model("ace-step-1.5-base", search_folders=[folder], download=False, **options)
        model.defaults = replace(model.defaults, steps=2)
        return model

    on_cpu = load(**PLACEMENTS["cpu"])
    take = api.render(on_cpu, api.compose(on_cpu, "jazz", LAYOUT)[0])
    recorded = take_of_recording(on_cpu)
    results = {"planted": planted_faults(load, take)}
    for name, options in PLACEMENTS.items():
        model, tuned, results[name] = load(**options), load(lm=folder / "tuned", **options), {}
        PretendTensor.is_mps = name == "apple"
        for path in paths(model, tuned, take, recorded):
            n_before = PretendTensor.n_operations
            with torch.inference_mode(name != "resident"):  # as in ComfyUI, and as on the command line
                results[name][path.__name__] = outcome(path), PretendTensor.n_operations - n_before
        results[name]["streams"] = [
            options["placement"].streams(model.stages.network(stage)) for stage in ("lm", "dit")
        ]
    torch.save(results, file)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
