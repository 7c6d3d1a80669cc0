"""MusicLayout's Figures 3 and 4: the layout swap and the three regional edits, with the prompt and seed held."""

import math

import torch

from ...audio.analysis import hear
from ...audio.analysis.pictures import draw_recurrence, draw_spectrograms
from ...audio.recording import Recording
from ...generation import Take, compose, plan, render
from ...layout import Section
from ...layout.edits import change_intensity, change_roles
from ...layout.form import rewrite_form
from ...layout.region import Region
from ...models.mini.grid import BeatGrid
from ...models.mini.model import MiniModel
from ...models.mini.score import ONSET
from ..adherence import adherence, inner_boundaries_s
from ..musicality import shared_onsets
from .adherence import level_db, percussive_db, samples_of
from .config import ExperimentConfig, numbered, on_bars_of
from .tables import Table, Value

N_PIECES = 12
_DURATION_S, _KEPT_S = 90, 34  # the paper keeps 91 of 240 seconds
_NEW_ROLES = "drums:low:dense:high, bass:low:sparse:high"
_NEW_FORM = "breakdown, bridge, build, solo, chorus, outro"
_LOW_HZ = 250


def run(config: ExperimentConfig) -> list[Table]:
    model, prompts = config.model, [prompt for _, prompt in config.prompts()]
    layouts = [plan(model, prompt, seed=seed, duration_s=_DURATION_S) for seed, prompt in enumerate(prompts)]
    regions, forms = Table("Edits of one section: edited minus original"), Table("Boundary F at 0.5 s after an edit")
    for index, prompt in numbered(prompts, "songs"):
        layout, donor = layouts[index], on_bars_of(layouts[index - 1], layouts[index])
        first, fullest = layout.sections[0], max(layout.sections, key=lambda section: len(section.roles))
        ends_s = [section.end_s for section in layout.sections[:-1]]
        cut_s = min(ends_s, key=lambda end_s: abs(end_s - _KEPT_S), default=_KEPT_S)
        edited = (
            change_roles(layout, "set", _NEW_ROLES, Region(first.id)),
            change_intensity(layout, Region(fullest.id), "sparse", "med"),
            rewrite_form(layout, cut_s, _NEW_FORM),
        )
        original, with_drums, thinner, rewritten, swapped = (
            render(model, compose(model, prompt, each, seed=index)[0]) for each in (layout, *edited, donor)
        )
        regions.add("drums and bass replace the intro", _changes(model, original, with_drums, first))
        regions.add("sparse, at medium energy", _changes(model, original, thinner, fullest))
        for row, take in (("no edit", original), ("form rewritten", rewritten), ("layout swapped", swapped)):
            hearing = hear(take.waveform, take.sample_rate)
            against = {"against_the_new_layout": take.layout, "against_the_old": layout}
            forms.add(row, {name: adherence(hearing, each)["boundary_f_0.5s"] for name, each in against.items()})
        if index == 0:
            before = _recording("original", original)
            for name, take, start_s, end_s in (
                ("roles", with_drums, 0, first.end_s),
                ("intensity", thinner, fullest.start_s, fullest.end_s),
                ("form", rewritten, cut_s, _DURATION_S),
            ):
                config.save(f"edit-{name}", draw_spectrograms([before, _recording("edited", take)], start_s, end_s))
            config.save("swap", draw_recurrence([before, _recording("the same prompt, another layout", swapped)]))
    return [regions, forms]


def _changes(model: MiniModel, original: Take, edited: Take, section: Section) -> dict[str, Value]:
    beats = next(span.beats for span in BeatGrid(original.layout).spans if span.section == section)
    before, after = (_measures(model, take, section, beats) for take in (original, edited))
    first, second = (model.score(take.latents).notes[beats.stop :] for take in (original, edited))
    changes: dict[str, Value] = {name: after[name] - before[name] for name in before}
    return changes | {"later_notes_kept": shared_onsets(first, second) if len(first) else None}


def _measures(model: MiniModel, take: Take, section: Section, beats: slice) -> dict[str, float]:
    power = torch.fft.rfft(samples_of(take, section)).abs().square()
    gain_db = 20 * math.log10(take.gain)  # each take's gain suits its own peak
    return {
        "level_db": level_db(take, section) - gain_db,
        "percussive_db": percussive_db(take, section) - gain_db,
        "share_below_250_hz": float(power[: round(_LOW_HZ * section.duration_s)].sum() / power.sum()),
        "score_attacks_a_beat": float((model.score(take.latents).notes[beats] == ONSET).any(3).sum((1, 2)).mean()),
    }


def _recording(title: str, take: Take) -> Recording:
    return Recording(title, take.waveform / take.gain, take.sample_rate, inner_boundaries_s(take.layout))
