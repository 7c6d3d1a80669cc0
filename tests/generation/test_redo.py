from dataclasses import replace

import pytest
import torch

from musiclayout.errors import MusicLayoutError
from musiclayout.generation import ComposeSettings, compose, load_take, redo, render, save_take
from musiclayout.layout import Layout, parse_layout, to_text
from musiclayout.layout.changes import unchanged_sections

from ..songs import FULL, GROOVE, QUIET, SONG, section, song

RATE = 48_000


def samples(take, start_s, end_s):
    return take.waveform[:, round(start_s * RATE) : round(end_s * RATE)]


def identical(a, b, start_s, end_s, moved_s=0):
    return torch.equal(samples(a, start_s, end_s), samples(b, start_s + moved_s, end_s + moved_s))


def differs(a, b, start_s, end_s):
    return (samples(a, start_s, end_s) - samples(b, start_s, end_s)).norm() > 0.2 * samples(a, start_s, end_s).norm()


def moved(sections, by_s):
    return [replace(each, start_s=each.start_s + by_s, end_s=each.end_s + by_s) for each in sections]


def test_only_the_named_sections_change(mini, take):
    (new,) = redo(mini, take, sections="s0, s2")
    assert differs(take, new, 0, 4) and differs(take, new, 12, 18)
    assert identical(take, new, 4.5, 11.9) and identical(take, new, 18.5, 30)
    assert new.gain == take.gain and torch.equal(new.latents[8:24], take.latents[8:24])


def test_a_label_names_its_sections(mini, take):
    by_label, by_id = (redo(mini, take, sections=name)[0] for name in ("Intro", "s0"))
    assert torch.equal(by_label.waveform, by_id.waveform)


def test_the_repeats_of_an_edited_section_stay(mini, take):
    edited = song(SONG.sections[0], replace(SONG.sections[1], roles=SONG.sections[2].roles), *SONG.sections[2:])
    (new,) = redo(mini, take, edited)
    assert differs(take, new, 4, 12) and identical(take, new, 12.5, 30) and identical(take, new, 0, 3.9)


def test_a_named_copy_comes_back_different(mini, take):
    (new,) = redo(mini, take, sections=["s3"])
    assert not torch.equal(new.codes.indices[36:52], take.codes.indices[36:52])
    assert new.layout == SONG


def test_a_named_repeat_follows_its_redone_prototype(mini, take):
    (once,) = redo(mini, take, sections=["s1"])
    (twice,) = redo(mini, once, sections=["s3"])
    assert torch.equal(twice.codes.indices[36:48, :2], twice.codes.indices[8:20, :2])


def test_what_follows_a_longer_section_moves_untouched(mini, take):
    edited = song(*SONG.sections[:2], replace(SONG.sections[2], end_s=20.37), *moved(SONG.sections[3:], 2.37))
    (new,) = redo(mini, take, edited)
    assert new.waveform.shape[1] == round(32.37 * RATE)
    assert identical(take, new, 0, 11.9) and identical(take, new, 18.5, 30, moved_s=2.37)


def test_a_deleted_section_needs_no_new_codes(mini, take):
    (new,) = redo(mini, take, song(*SONG.sections[:2], *moved(SONG.sections[3:], -6)))
    assert identical(take, new, 0, 11.9) and identical(take, new, 18.5, 30, moved_s=-6)


def test_a_wholly_new_layout_is_all_made_again(mini, take):
    (new,) = redo(mini, take, replace(SONG, key="D major"))
    assert differs(take, new, 0, 30)


def test_only_the_new_span_is_limited(mini):
    quiet = song(section("a", 0, 4, "verse", QUIET), section("b", 4, 8, "verse", QUIET))
    take = replace(render(mini, *compose(mini, "rock", quiet)), gain=4.0)
    (new,) = redo(mini, take, song(quiet.sections[0], section("b", 4, 8, "chorus", FULL)))
    assert 0.85 < new.waveform.abs().max() <= 10 ** (-1 / 20)
    assert identical(take, new, 0, 3.9)


def test_a_loop_keeps_its_length_and_its_middle(mini):
    layout = song(*(section(name, 4 * n, 4 * n + 4, "verse", GROOVE) for n, name in enumerate("abc")))
    take = render(mini, *compose(mini, "pop", layout, settings=ComposeSettings(loop=True)))
    (new,) = redo(mini, take, sections=["c"])
    assert new.waveform.shape == take.waveform.shape and identical(take, new, 1, 7.9) and differs(take, new, 8, 12)
    assert (new.waveform[:, 0] - new.waveform[:, -1]).abs().max() < new.waveform.diff().abs().quantile(0.99)


def test_it_works_on_ace_step_from_a_saved_file(ace_step, tmp_path):
    layout = song(*(section(name, 2 * n, 2 * n + 2, "verse", GROOVE) for n, name in enumerate("abc")))
    save_take(render(ace_step, *compose(ace_step, "pop", layout)), tmp_path / "song.flac")
    take = load_take(tmp_path / "song.flac")
    edited = song(layout.sections[0], replace(layout.sections[1], end_s=4.33), *moved(layout.sections[2:], 0.33))
    first, second = redo(ace_step, take, edited, takes=2)
    assert identical(take, first, 0, 1.9) and identical(take, first, 4.5, 6, moved_s=0.33)
    assert not identical(take, first, 2, 4) and not torch.equal(first.codes.indices, second.codes.indices)


def test_mistakes_are_named(mini, ace_step, take):
    with pytest.raises(MusicLayoutError, match=r"section 's9'.*s0, s1"):
        redo(mini, take, sections="s9")
    with pytest.raises(MusicLayoutError, match="Nothing to redo"):
        redo(mini, take, Layout(SONG.sections))
    with pytest.raises(MusicLayoutError, match="made by mini"):
        redo(ace_step, take, sections="s1")


def test_derived_fields_written_out_are_no_change():
    bare_block = "<layout>" + to_text(SONG).partition("<layout>")[2]
    through_text = replace(parse_layout(bare_block), bpm=120, key="A minor", time_signature="4/4")
    assert list(unchanged_sections(SONG, through_text, ()).values()) == list(SONG.sections)


def test_renumbering_after_an_insertion_is_no_change():
    sections = [section("new", 0, 2, "intro", GROOVE), *moved(SONG.sections, 2)]
    renumbered = song(*(replace(each, id=f"s{n}") for n, each in enumerate(sections)))
    assert list(unchanged_sections(SONG, renumbered, ()).values()) == list(SONG.sections)
