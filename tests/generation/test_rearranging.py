from dataclasses import replace

import pytest
import torch

from musiclayout.errors import MusicLayoutError
from musiclayout.evaluation.played_notes import notes_by_instrument, share_kept, without_octaves
from musiclayout.generation import ComposeSettings, compose, load_take, redo, render, save_take
from musiclayout.layout import parse_layout, to_text
from musiclayout.layout.edits import change_intensity, change_roles
from musiclayout.layout.region import Region

from ..songs import GROOVE, section, song
from .test_redo import identical, level_db

BAND = ("woodwind:high:med:med", "acoustic_piano:mid:med:med", "acoustic_guitar:mid:med:med", *GROOVE[1:])
LAYOUT = song(
    section("a", 0, 8, "chorus", BAND, family="x"),
    section("b", 8, 12, "verse", GROOVE),
    section("c", 12, 20, "chorus", BAND, family="x"),
)
TICKS_PER_S = 1920


@pytest.fixture(scope="module")
def take(mini):
    return render(mini, *compose(mini, "upbeat pop", LAYOUT, seed=3))


@pytest.fixture(scope="module")
def notes(mini, take):
    return notes_by_instrument(mini, take)


def but(notes, *instruments):
    return {name: played for name, played in notes.items() if name not in instruments}


def between(notes, start_s, end_s):
    """Timed from `start_s`."""
    first, stop = start_s * TICKS_PER_S, end_s * TICKS_PER_S
    return {(name, tick - first, pitch) for name in notes for tick, pitch in notes[name] if first <= tick < stop}


@pytest.mark.parametrize("instrument", ["drums", "woodwind", "acoustic_guitar"])
def test_a_removed_part_is_muted_and_comes_back_from_a_saved_take(mini, take, notes, instrument, tmp_path):
    (without,) = redo(mini, take, change_roles(LAYOUT, "remove", instrument))
    save_take(without, tmp_path / "without.wav")
    without = load_take(tmp_path / "without.wav")
    assert notes_by_instrument(mini, without) == but(notes, instrument)
    assert notes_by_instrument(mini, redo(mini, without, LAYOUT)[0]) == notes


@pytest.mark.parametrize("heir", ["sax", "organ"])
def test_a_swapped_part_keeps_its_tune(mini, take, notes, heir):
    edited = parse_layout(to_text(LAYOUT).replace("woodwind", heir))
    (new,) = redo(mini, take, edited)
    now = notes_by_instrument(mini, new)
    assert but(now, heir) == but(notes, "woodwind") and without_octaves(now[heir]) == without_octaves(notes["woodwind"])
    assert identical(take, new, 8.5, 11.9)
    again = notes_by_instrument(mini, render(mini, new.codes))
    assert share_kept(now[heir], again[heir]) > 0.8


def test_an_added_part_is_written_against_the_rest(mini, take, notes, caplog):
    (new,) = redo(mini, take, change_roles(LAYOUT, "add", "strings:mid:sparse:low", Region("b")))
    now = notes_by_instrument(mini, new)
    assert but(now, "strings") == notes and len(now["strings"]) >= 3
    assert torch.equal(new.codes.indices[:, 0], take.codes.indices[:, 0])
    assert identical(take, new, 0, 7.9) and identical(take, new, 12.5, 20)
    assert caplog.messages == ["Kept the music of b (verse)."]


def test_more_intensity_keeps_the_tune_and_less_keeps_some_of_every_part(mini, take, notes):
    (more,), (less,) = (redo(mini, take, change_intensity(LAYOUT, density=way, energy=way)) for way in ("more", "less"))
    busier, sparser = notes_by_instrument(mini, more), notes_by_instrument(mini, less)
    assert notes["woodwind"] <= busier["woodwind"] and len(busier["drums"]) > len(notes["drums"])
    assert all(set() < sparser[name] < notes[name] for name in notes)
    assert level_db(less, 0, 16) < level_db(take, 0, 16) - 3


def test_an_edit_of_a_few_bars_keeps_the_music_of_the_section_that_it_splits(mini, take, notes):
    (new,) = redo(mini, take, change_roles(LAYOUT, "remove", "drums", Region(start=4, end=14)))
    now = notes_by_instrument(mini, new)
    assert all(notes[name] <= now[name] for name in but(notes, "drums"))
    assert not between({"drums": now["drums"]}, 4, 14) and between(now, 14, 20) >= between(notes, 14, 20)


def test_a_dragged_boundary_keeps_the_bars_on_both_sides(mini, take, notes):
    a, b, c = LAYOUT.sections
    (new,) = redo(mini, take, song(replace(a, end_s=6), replace(b, start_s=6), c))
    now = notes_by_instrument(mini, new)
    assert between(now, 0, 6) == between(notes, 0, 6) and between(now, 6, 10) == between(notes, 8, 12)
    assert between(now, 10, 12)


@pytest.mark.parametrize(("name", "instrument"), [("Bass line", "bass"), ("melody", "woodwind")])
def test_a_named_part_is_new_and_the_rest_is_kept(mini, take, notes, name, instrument):
    (new,) = redo(mini, take, sections="c", parts=name)
    now = notes_by_instrument(mini, new)
    assert but(now, instrument) == but(notes, instrument) and identical(take, new, 0, 11.9)
    before, after = (between({instrument: each[instrument]}, 12, 20) for each in (notes, now))
    assert len(after) > 4 and len(before & after) < 0.7 * len(before | after)


def test_parts_that_cannot_be_redone_are_refused(mini, take):
    with pytest.raises(MusicLayoutError, match=r"No part 'flute' plays there.*acoustic_piano, bass, drums"):
        redo(mini, take, sections="b", parts="flute")
    with pytest.raises(MusicLayoutError, match="no melody there"):
        redo(mini, take, change_roles(LAYOUT, "remove", "woodwind"), "a", parts="melody")


def test_another_prompt_plays_the_same_codes_and_its_bans_are_obeyed(mini, take, notes):
    (new,) = redo(mini, take, prompt="dark techno, no drums")
    now = notes_by_instrument(mini, new)
    assert torch.equal(new.codes.indices, take.codes.indices) and new.codes.conditions.caption == "dark techno"
    assert now.keys() == notes.keys() - {"drums"} and share_kept(notes["bass"], now["bass"]) > 0.8
    assert mini.timbres(new.latents, new.codes.played_layout) != mini.timbres(take.latents, LAYOUT)


def test_another_prompt_for_one_section_leaves_the_others_sound(mini, take):
    (new,) = redo(mini, take, sections="b", prompt="heavy metal")
    (was, *_), (a, b, c) = mini.timbres(take.latents, LAYOUT), mini.timbres(new.latents, new.codes.played_layout)
    assert a == c == was != b and identical(take, new, 0, 7.9)


def test_a_loop_is_rearranged_across_its_seam(mini):
    layout = song(section("a", 0, 4, "chorus", BAND), section("b", 4, 8, "verse", GROOVE))
    take = render(mini, *compose(mini, "pop", layout, settings=ComposeSettings(loop=True)))
    (new,) = redo(mini, take, change_roles(layout, "add", "strings:mid:sparse:low"))
    assert but(notes_by_instrument(mini, new), "strings") == notes_by_instrument(mini, take)
    assert torch.equal(new.codes.indices[16:], new.codes.indices[:8])


@pytest.mark.parametrize("family", ["x", None])
def test_an_appended_chorus_is_that_chorus(mini, take, notes, family):
    added = [section("d", 20, 28, "chorus", BAND, family=family), section("e", 28, 32, "outro", GROOVE)]
    (new,) = redo(mini, take, song(*LAYOUT.sections, *added))
    assert between(notes_by_instrument(mini, new), 20, 28) == between(notes, 0, 8)


def test_ace_step_covers_the_same_codes(ace_step, monkeypatch):
    layout = song(*(section(name, 2 * n, 2 * n + 2, "verse", GROOVE) for n, name in enumerate("abc")))
    take = render(ace_step, *compose(ace_step, "pop", layout))
    monkeypatch.setattr(ace_step, "code_decoder", pytest.fail)
    (new,) = redo(ace_step, take, change_roles(layout, "remove", "drums", Region("b")))
    assert torch.equal(new.codes.indices, take.codes.indices) and torch.equal(new.latents[:50], take.latents[:50])
    assert identical(take, new, 0, 1.9) and not torch.equal(new.latents[50:100], take.latents[50:100])
    (jazz,) = redo(ace_step, take, prompt="jazz")
    assert torch.equal(jazz.codes.indices, take.codes.indices) and not identical(take, jazz, 0, 1.9)
    with pytest.raises(MusicLayoutError, match="cannot redo one alone"):
        redo(ace_step, take, parts="bass")
