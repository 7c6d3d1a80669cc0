import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from musiclayout.cli import main
from musiclayout.evaluation.experiments import (
    edits,
    following,
    layouts,
    originality,
    parts,
    rearranging,
    rendering,
    steering,
)
from musiclayout.evaluation.experiments.config import ExperimentConfig, as_codes, on_bars_of, true_codes
from musiclayout.evaluation.experiments.controls import WINDOW_BEATS, renderer_control
from musiclayout.evaluation.experiments.tables import Table
from musiclayout.generation import plan
from musiclayout.models.mini.codec import LATENT_CHANNELS
from musiclayout.models.mini.grid import BeatGrid
from musiclayout.training.arranger.piece import draft_piece
from musiclayout.training.mini import corpus

from ..midi.files import band, midi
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

    def tables(name, *options):
        assert main(["experiment", name, "-o", str(tmp_path), "--count", "2", "--scale", "0.002", *options]) == 0
        written = json.loads((tmp_path / f"{name}.json").read_text())["tables"]
        assert all(f"## {table['title']}" in (tmp_path / f"{name}.md").read_text() for table in written)
        return [table["rows"] for table in written]

    return tables


def test_following_puts_each_figure_beside_a_shuffled_layout(run):
    heard, notes, *_, checks = run("following")
    assert checks["all"]["sections"]["mean"] < checks["shuffled layout"]["sections"]["mean"]
    assert set(heard) == {"all", "planned", "shuffled layout"}
    own, shuffled = (notes[f"decoded score: {row}"]["instruments"]["mean"] for row in ("all", "shuffled layout"))
    assert own > 0.9 and own > shuffled


def test_rearranging_keeps_the_notes_that_its_control_loses(run, monkeypatch):
    monkeypatch.setattr(rearranging, "_DURATION_S", 10)
    monkeypatch.setattr(rearranging, "_LOOP_S", 6)
    edited, stems, layers, _ = run("rearranging")
    control = edited["control: the edited sections made anew"]["other_pitched_notes_kept"]["mean"]
    assert edited["the worst edit"]["other_pitched_notes_kept"]["value"] >= 0.95 > control
    assert stems["after a redo"]["sum"]["mean"] < -40 and layers["layers"]["bars_with_the_same_chords"]["mean"] == 1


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


def test_reuse_is_the_steering_step_that_brings_a_repeat_back(run, monkeypatch):
    monkeypatch.setattr(steering, "_CONDITIONS", {name: steering._CONDITIONS[name] for name in ("none", "reuse")})
    monkeypatch.setattr(steering, "planned_layout", lambda *_: ("pop", SONG))
    _, rows = run("steering")
    assert rows["reuse"]["same_repeat"]["mean"] > rows["none"]["same_repeat"]["mean"] + 0.4
    assert rows["trained on layouts"]["lanes"]["mean"] > rows["none"]["lanes"]["mean"] + 0.2


def test_adherence_hears_drums_and_energy_on_random_bands(run):
    drums, energy, *_ = run("adherence")[0].values()
    assert drums["median_db"]["value"] > 6 and energy["median_db"]["value"] > 3 and drums["trials"] == {"value": 2}


def test_timing_finds_a_hit_on_time_and_the_own_layout_above_a_shuffled_one(run):
    (rows,) = run("timing")
    assert rows["hits within 50 ms"]["worst"]["value"] < 50
    assert rows["own layout scores above a shuffled one"]["share"]["mean"] == 1


def test_originality_finds_a_take_that_copies_a_training_piece(run, mini, monkeypatch):
    drafts = next(corpus.pieces("base", 0, 1)), next(corpus.held_out(1))
    seen, unseen = (as_codes(mini, piece, true_codes(mini, piece)) for piece in drafts)
    for codes, share in ((seen, 1), (unseen, 0)):
        monkeypatch.setattr(originality, "compose", lambda *_, codes=codes, **__: [codes])
        assert run("originality")[1]["with a tune"]["share"]["mean"] == share


@pytest.fixture
def annotated(tmp_path):
    """One song twice: with its true sections, and with each boundary 8 s late."""
    (folder := tmp_path / "annotated").mkdir()
    for source, late_s in (("right", 0), ("wrong", 8)):
        merged = {"boundaries": [0, *range(16 + late_s, 80, 16), 80], "labels": list("iABAo")}
        annotation = {"source": source, "downbeats": list(range(0, 80, 2)), "merged": merged}
        (folder / f"{source}.json").write_text(json.dumps(annotation))
        (folder / f"{source}.mid").write_bytes(midi(band("iABAo")))
    return str(folder)


def test_the_detector_is_scored_against_each_collections_annotations(run, annotated):
    (rows,) = run("detector", "--sections", annotated)
    assert rows["right"]["boundary_f_3s"]["mean"] > rows["wrong"]["boundary_f_3s"]["mean"] + 0.4


def test_extraction_is_scored_by_halves_and_counts_a_file_that_gives_no_layout(run, annotated):
    Path(annotated, "broken.mid").write_bytes(b"MThd")
    tuning, held_out, sizes = run("extraction", "--sections", annotated, "--midi", annotated)
    assert [half["all: default"]["boundary_f_0.5s"]["mean"] for half in (tuning, held_out)] == [1, 0]
    assert (sizes["default"]["valid"]["mean"], sizes["default"]["sections"]["mean"]) == (0.5, 5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "Invalid JSON"),
        ('{"source": "a", "downbeats": []}', "merged: Field required"),
        ('{"source": "a", "downbeats": [], "merged": {"boundaries": [0, 9, 5], "labels": ["a", "b"]}}', "rise from 0"),
    ],
)
def test_a_bad_annotation_is_named(annotated, capsys, text, cause):
    Path(annotated, "bad.json").write_text(text)
    assert main(["experiment", "extraction", "--sections", annotated, "-o", annotated]) == 1
    assert "bad.json" in (message := capsys.readouterr().err) and cause in message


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
    [
        (["parts", "--midi", "."], "extraction, not parts"),
        (["parts", "--model", "mini-base"], "need mini"),
    ],
)
def test_mistakes_are_named(tmp_path, capsys, arguments, cause):
    assert main(["experiment", *arguments, "-o", str(tmp_path / "out")]) == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()
