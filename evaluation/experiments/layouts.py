"""MusicLayout's Table 3: what a layout adds, against the matched controls of its Appendix C.2."""

from collections import defaultdict
from dataclasses import replace

from ...audio.analysis import hear
from ...generation import Codes, ComposeSettings, Steering, compose, plan, render
from ...layout import Layout, Section
from ...models.mini.grid import BeatGrid
from ...models.mini.model import MiniModel
from ...training.arranger.form import in_plan_order
from ...training.arranger.piece import Piece
from ..adherence import adherence
from ..clip import describe
from ..comparison import Comparison
from ..musicality import bars_as_asked, repeat_share
from ..networks import load_networks
from .config import ExperimentConfig, coded_notes, numbered, on_bars_of
from .controls import lm_control
from .tables import Table

N_PIECES = 24
_LENGTHS_S = (45, 80)
_UNSTEERED = ComposeSettings(steering=Steering(tags=False, captions=False, reuse=False))
_ONLY_REUSE = ComposeSettings(steering=Steering(tags=False, captions=False, reuse=True))


def run(config: ExperimentConfig) -> list[Table]:
    models = {name: lm_control(config, name) for name in ("layout", "shuffled", "none")}
    pieces, networks, rate = config.held_out(*_LENGTHS_S), load_networks(), config.model.sample_rate
    own, paper = Table("Against the layout"), Table("The paper's metrics, against the arranger's audio")
    comparisons: dict[str, Comparison] = defaultdict(Comparison)
    for index, piece in numbered(pieces, "pieces"):
        reference = describe(config.model.play(piece.score, piece.layout), rate, "", networks)
        for row, (codes, judged_by) in _conditions(models, piece, pieces[index - 1].layout, index).items():
            waveform = render(config.model, codes).waveform
            comparisons[row].add(reference, describe(waveform, rate, piece.caption, networks))
            notes, grid = coded_notes(config.model, codes.indices), BeatGrid(judged_by)
            asked, sounding = bars_as_asked(notes, grid)
            measures = adherence(hear(waveform, rate), judged_by)
            own.add(
                row,
                {"codes_lanes": float((asked == sounding).mean()), "codes_repeats": repeat_share(notes, grid)}
                | {f"audio_{name}": measures[name] for name in ("boundary_f_0.5s", "energy_order", "drums_order")},
            )
    for row, comparison in comparisons.items():
        paper.put(row, comparison.results())
    return [own, own.differences_from("no layout"), paper]


def _conditions(
    models: dict[str, MiniModel], piece: Piece, donor: Layout, seed: int
) -> dict[str, tuple[Codes, Layout]]:
    """Each condition's codes, with the layout that judges them: the piece's, unless the model planned its own."""

    def written(name: str, layout: Layout, settings: ComposeSettings | None = None) -> Codes:
        return compose(models[name], piece.caption, layout, seed=seed, settings=settings)[0]

    def planned(name: str) -> tuple[Codes, Layout]:
        layout = plan(models[name], piece.caption, seed=seed, duration_s=piece.layout.duration_s)
        return written(name, layout), layout

    without = written("none", _one_section(piece.layout), _UNSTEERED)
    return {
        "reference layout": (written("layout", piece.layout), piece.layout),
        "generated layout": planned("layout"),
        "no layout": (without, piece.layout),
        "shuffled training": planned("shuffled"),
        "shuffled inference": (written("layout", on_bars_of(donor, piece.layout)), piece.layout),
        "no layout, with playback rules and reuse": (written("none", piece.layout, _ONLY_REUSE), piece.layout),
    }


def _one_section(layout: Layout) -> Layout:
    """A layout with no structure: the whole band at middle levels throughout, since playback needs instruments."""
    band = [replace(role, density="med", energy="med") for section in layout.sections for role in section.roles]
    return replace(layout, sections=(Section("s0", 0, layout.duration_s, "verse", in_plan_order(band)),))
