import weakref
from dataclasses import replace

import pytest
import torch

from musiclayout.errors import MusicLayoutError
from musiclayout.generation import ComposeSettings, Steering, compose, load_take, redo, render, save_take
from musiclayout.layout import Layout, parse_layout, to_text
from musiclayout.layout.changes import music_sources, with_exact_times

from ..songs import FULL, GROOVE, QUIET, SONG, section, song

RATE = 48_000
VERSE, CHORUS = section("a", 0, 8, "verse", GROOVE), section("b", 8, 20, "chorus", FULL)


@pytest.fixture(scope="module")
def verse_and_chorus(mini):
    return render(mini, *compose(mini, "pop", song(VERSE, CHORUS)))


def samples(take, start_s, end_s):
    return take.waveform[:, round(start_s * RATE) : round(end_s * RATE)]


def identical(a, b, start_s, end_s, moved_s=0):
    return torch.equal(samples(a, start_s, end_s), samples(b, start_s + moved_s, end_s + moved_s))


def differs(a, b, start_s, end_s):
    return (samples(a, start_s, end_s) - samples(b, start_s, end_s)).norm() > 0.2 * samples(a, start_s, end_s).norm()


def level_db(take, start_s, end_s):
    return float(10 * samples(take, start_s, end_s).square().mean().log10())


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
    take = render(mini, *compose(mini, "rock", quiet))
    take = replace(take, waveform=take.waveform * 0.85 / take.waveform.abs().max())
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
    assert [each.section for each in music_sources(SONG, through_text, ()).values()] == list(SONG.sections)


def test_renumbering_after_an_insertion_is_no_change():
    sections = [section("new", 0, 2, "intro", GROOVE), *moved(SONG.sections, 2)]
    renumbered = song(*(replace(each, id=f"s{n}") for n, each in enumerate(sections)))
    assert [each.section for each in music_sources(SONG, renumbered, ()).values()] == list(SONG.sections)


class TestEnding:
    @pytest.fixture
    def take(self, verse_and_chorus):
        return verse_and_chorus

    def test_an_appended_section_leaves_no_hole(self, mini, take, caplog):
        (new,) = redo(mini, take, song(VERSE, CHORUS, section("c", 20, 24, "outro", GROOVE)))
        assert level_db(take, 19.5, 19.9) < level_db(take, 8, 16) - 20
        assert level_db(new, 19.5, 19.9) > level_db(take, 8, 16) - 6
        assert identical(take, new, 0, 15.9) and "Remade the end of b (chorus), c (outro)." in caplog.text

    def test_swapped_sections_swap_the_ending(self, mini, take):
        (new,) = redo(mini, take, song(*moved([CHORUS], -8), *moved([VERSE], 12)))
        assert level_db(new, 11.5, 11.9) > level_db(new, 0, 8) - 6
        assert level_db(new, 19.5, 19.9) < level_db(new, 12, 16) - 15
        assert identical(take, new, 8.5, 15.9, moved_s=-8) and identical(take, new, 0.5, 3.9, moved_s=12)

    def test_a_section_that_becomes_last_ends_the_song(self, mini, take):
        (new,) = redo(mini, take, song(VERSE))
        assert level_db(new, 7.5, 7.9) < level_db(new, 0, 4) - 15 and identical(take, new, 0, 3.9)

    def test_a_long_fade_out_is_made_again_too(self, mini, take):
        fade = torch.linspace(20, 0, 20 * RATE).sub(4).div(3).clamp(0.05, 1)  # from 13 s to 16 s
        longer = song(VERSE, CHORUS, section("c", 20, 24, "outro", GROOVE))
        (new,) = redo(mini, replace(take, waveform=take.waveform * fade), longer)
        assert level_db(new, 15, 15.9) > level_db(take, 8, 12) - 6


class TestRounding:
    EXACT = song(
        section("s0", 0.2, 3.6, "intro", QUIET),
        section("s1", 3.6, 7.27, "verse", GROOVE),
        section("s2", 7.27, 10.909, "chorus", FULL),
        section("s3", 12.6, 14.545, "outro", QUIET),
    )
    TEXT = parse_layout(to_text(EXACT))

    def test_the_papers_text_is_no_edit(self, mini, caplog):
        take = render(mini, *compose(mini, "pop", self.EXACT))
        with pytest.raises(MusicLayoutError, match="Nothing to redo"):
            redo(mini, take, self.TEXT)
        (new,) = redo(mini, take, self.TEXT, "s1")
        assert new.layout == self.EXACT and identical(take, new, 0, 3.5) and identical(take, new, 7.8, 14.545)
        assert "rounded" in caplog.text and "Remade s1 (verse)." in caplog.text

    @pytest.mark.parametrize(
        ("edit", "expected"),
        [
            (
                lambda a, b, c, d: [a, replace(b, label="bridge"), c, d],
                [0.2, 3.6, 3.6, 7.27, 7.27, 10.909, 12.6, 14.545],
            ),
            (
                lambda a, b, c, d: [a, replace(b, end_s=9), replace(c, start_s=9), d],
                [0.2, 3.6, 3.6, 9, 9, 10.909, 12.6, 14.545],
            ),
            (
                lambda a, b, c, d: [a, replace(b, end_s=9), *moved([c, d], 2)],
                [0.2, 3.6, 3.6, 9, 9, 12.639, 14.33, 16.275],
            ),
            (lambda a, b, c, d: [a, *moved([c, d], -3)], [0.2, 3.6, 3.6, 7.239, 8.93, 10.875]),
            (lambda a, b, c, d: [a, c, d], [0.2, 3.6, 7.27, 10.909, 12.6, 14.545]),
            (lambda a, b, c, d: [a, b, replace(c, end_s=12), d], [0.2, 3.6, 3.6, 7.27, 7.27, 12, 12.6, 14.545]),
        ],
        ids=["relabelled", "boundary moved", "longer", "deleted", "silenced", "into the rest"],
    )
    def test_an_edit_of_it_changes_only_the_times_that_were_typed(self, edit, expected):
        exact = with_exact_times(self.EXACT, song(*edit(*self.TEXT.sections)))
        assert [time_s for each in exact.sections for time_s in (each.start_s, each.end_s)] == pytest.approx(expected)

    def test_times_copied_to_two_decimals_are_no_edit_and_a_nudge_is_one(self):
        copied = song(*(replace(each, end_s=round(each.end_s, 2)) for each in self.EXACT.sections))
        assert with_exact_times(self.EXACT, copied) == self.EXACT
        nudged = song(*self.EXACT.sections[:3], replace(self.EXACT.sections[3], end_s=15))
        assert with_exact_times(self.EXACT, nudged) == nudged


def test_naming_sections_in_another_songs_layout_is_refused(mini, take, caplog):
    other = song(section("s0", 0, 2, "verse", GROOVE), section("s1", 2, 4, "verse", FULL))
    with pytest.raises(MusicLayoutError, match="whole song, because every other section"):
        redo(mini, take, other, "s1")
    with pytest.raises(MusicLayoutError, match=r"whole song, because .* D major.* A minor"):
        redo(mini, take, replace(SONG, key="D major"), "s1")
    for names in ("", "s0, s1"):
        assert redo(mini, take, other, names)[0].layout == other
    assert caplog.messages == ["Remade every section."] * 2


@pytest.mark.parametrize("change_db", [-12, 6])
def test_new_audio_matches_a_level_that_was_changed(mini, take, change_db):
    (plain,) = redo(mini, take, sections="s2")
    changed = replace(take, waveform=take.waveform * 10 ** (change_db / 20))
    (new,) = redo(mini, changed, sections="s2")
    assert level_db(new, 12, 18) - level_db(plain, 12, 18) == pytest.approx(change_db, abs=0.3)
    assert identical(changed, new, 0, 11.9)


def test_going_through_many_versions_holds_few_of_them(mini):
    take = render(
        mini, *compose(mini, "pop", song(section("a", 0, 1, "verse", GROOVE), section("b", 1, 3, "verse", FULL)))
    )
    versions = redo(mini, take, sections="b", seed=7, takes=4)
    seen = [(weakref.ref(each.waveform), each.waveform.sum(), each.title) for each in versions]
    assert len(versions) == 4 and [each() is None for each, _, _ in seen] == [True, True, True, False]
    assert versions[1].waveform.sum() == seen[1][1] and versions[1] is versions[1:][0]
    shown = int(seen[2][2].split("redo seed ")[1].split(",")[0])
    assert redo(mini, take, sections="b", seed=shown)[0].waveform.sum() == seen[2][1]


def test_a_guided_take_is_redone_by_its_guide(ace_step, tmp_path, monkeypatch):
    monkeypatch.setattr(ace_step, "code_decoder", pytest.fail)
    layout = song(*(section(name, 2 * n, 2 * n + 2, "verse", GROOVE) for n, name in enumerate("abc")))
    settings = ComposeSettings(steering=Steering(guide=True))
    save_take(render(ace_step, *compose(ace_step, "pop", layout, settings=settings)), tmp_path / "song.wav")
    take = load_take(tmp_path / "song.wav")
    tokenize = ace_step.tokenize  # random weights give nearly any audio the same codes, so these are marked
    monkeypatch.setattr(ace_step, "tokenize", lambda *arguments: tokenize(*arguments) ^ 1)
    (new,) = redo(ace_step, take, sections="b")
    for old, now, part in ((take.codes, new.codes, range(10, 20)), (take.codes.guide, new.codes.guide, range(4, 8))):
        changed = (old.indices != now.indices).any(1).nonzero().flatten().tolist()
        assert changed and set(changed) <= set(part)
    assert new.codes.code_space == ace_step.code_space
    (of_release_0_1,) = redo(ace_step, replace(take, codes=replace(take.codes, guide=None)), sections="b")
    assert identical(take, of_release_0_1, 0, 1.9)
