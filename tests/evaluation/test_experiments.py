import json
from dataclasses import replace

import pytest
import torch

from musiclayout.cli import main
from musiclayout.evaluation.experiments import edits, following, layouts, parts, rendering
from musiclayout.evaluation.experiments.config import ExperimentConfig, on_bars_of
from musiclayout.evaluation.experiments.controls import WINDOW_BEATS, renderer_control
from musiclayout.evaluation.experiments.tables import Table
from musiclayout.generation import plan
from musiclayout.models.mini.codec import LATENT_CHANNELS
from musiclayout.models.mini.grid import BeatGrid
from musiclayout.training.arranger.piece import draft_piece

from ..songs import SHORT, SONG


@pytest.fixture
def run(tmp_path, monkeypatch):
    """On two short songs, with two steps of training."""
    pieces = [replace(draft_piece(name), layout=SHORT) for name in "ab"]
    monkeypatch.setattr(ExperimentConfig, "held_out", lambda *_: pieces)
    monkeypatch.setattr(following, "plan", lambda *given, seed: plan(*given, seed=seed, duration_s=20))
    monkeypatch.setattr(edits, "_DURATION_S", 30)
    monkeypatch.setattr(edits, "_KEPT_S", 10)
    for module in (following, parts):
        monkeypatch.setattr(module, "N_TRAINING_PIECES", 5000)

    def tables(name):
        assert main(["experiment", name, "-o", str(tmp_path), "--count", "2", "--scale", "0.002"]) == 0
        written = json.loads((tmp_path / f"{name}.json").read_text())["tables"]
        assert all(f"## {table['title']}" in (tmp_path / f"{name}.md").read_text() for table in written)
        return [table["rows"] for table in written]

    return tables


def test_following_puts_each_figure_beside_a_shuffled_layout(run):
    heard, notes, *_ = run("following")
    assert set(heard) == {"all", "planned", "shuffled layout"}
    own, shuffled = (notes[f"decoded score: {row}"]["instruments"]["mean"] for row in ("all", "shuffled layout"))
    assert own > 0.9 and own > shuffled


def test_parts_finds_that_the_vae_keeps_the_notes(run):
    assert run("parts")[0]["through the VAE"]["notes_kept"]["mean"] > 0.98


def test_layouts_has_the_papers_conditions_and_names_the_metrics_not_run(run, tmp_path):
    own, differences, _ = run("layouts")
    assert len(own) == 6 and set(own) - set(differences) == {"no layout"}
    assert "- fad: not run" in (tmp_path / "layouts.md").read_text()


def test_edits_are_heard_and_drawn(run, tmp_path):
    regions, _ = run("edits")
    assert regions["sparse, at medium energy"]["score_attacks_a_beat"]["mean"] < 0
    assert {path.stem for path in tmp_path.glob("*.png")} == {"edit-roles", "edit-intensity", "edit-form", "swap"}


def test_corrupted_codes_cost_notes(run):
    clean, _, corrupted, *_ = run("renderer")
    assert set(clean) == {"full", "no-emdc", "local", "no-text"}
    assert clean["full"]["notes_right"]["mean"] > corrupted["full"]["notes_right"]["mean"]


def test_the_sweep_has_seven_tuples_that_differ(run):
    rows = run("guidance")[0]
    assert len({row["velocity_error"]["mean"] for row in rows.values()}) == len(rendering.GUIDANCE_TUPLES) == 7


@pytest.mark.parametrize(("name", "hears_far", "reads"), [("full", 1, 1), ("local", 0, 1), ("no-text", 1, 0)])
def test_a_renderer_control_lacks_just_what_its_name_says(mini, tmp_path, name, hears_far, reads):
    renderer, grid = renderer_control(ExperimentConfig(mini, tmp_path, 2, 0.002), name).folder.renderer, BeatGrid(SHORT)
    renderer.load_state_dict(mini.folder.renderer.state_dict())
    codes = torch.ones(grid.n_beats, 7, dtype=torch.int64)

    def first_window(caption, later_code):
        codes[WINDOW_BEATS:] = later_code
        conditions = renderer.conditions(codes, grid, caption, torch.ones(1, 3, dtype=torch.bool))
        return renderer(torch.zeros(1, grid.n_beats, LATENT_CHANNELS), torch.ones(1), conditions)[0, :WINDOW_BEATS]

    plain = first_window("jazz", 1)
    assert torch.equal(first_window("jazz", 2), plain) != hears_far
    assert torch.equal(first_window("metal", 1), plain) != reads


def test_held_out_pieces_name_their_style_and_fit_the_lengths(mini, tmp_path):
    pieces = ExperimentConfig(mini, tmp_path, 5).held_out(*layouts._LENGTHS_S)
    assert len(pieces) == 5 and all(45 <= piece.layout.duration_s <= 80 and piece.character for piece in pieces)


def test_a_donors_sections_keep_their_bars_and_take_the_own_length():
    moved = on_bars_of(SONG, replace(SHORT, bpm=240))
    assert [(each.start_s, each.end_s) for each in moved.sections] == [(0, 2), (2, 6), (6, 9), (9, 10)]


def test_trials_are_pooled_and_differences_are_paired():
    table = Table("T")
    for base, outcomes in ((0, [True]), (100, [True, False, False])):
        table.add("a", {"x": base, "y": outcomes})
        table.add("b", {"x": base + 1.0})
    assert table.results()["a"]["y"].mean == 0.5
    difference = table.differences_from("a").results()["b"]["x"]
    assert (difference.low, difference.high) == (1, 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["parts", "--midi", "."], "reads no MIDI"), (["parts", "--model", "mini-base"], "need mini")],
)
def test_mistakes_are_named(tmp_path, capsys, arguments, cause):
    assert main(["experiment", *arguments, "-o", str(tmp_path / "out")]) == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()
