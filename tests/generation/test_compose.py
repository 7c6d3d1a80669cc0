from dataclasses import replace
from itertools import combinations

import pytest
import torch

from musiclayout.errors import MusicLayoutError
from musiclayout.generation import ComposeSettings, Steering, compose, load_model, plan, render
from musiclayout.generation.steering import reuse_sources
from musiclayout.layout import Layout, parse_layout, to_json
from musiclayout.models.sampling import sample_top_p

from ..planning.outright_requests import OUTRIGHT_REQUESTS
from ..random_checkpoints import write_checkpoints
from ..songs import FULL, GROOVE, SHORT, SONG, section, song

CHORD, LEAD = 0, 1


def test_sampling_keeps_to_the_nucleus_in_the_tempered_proportions():
    logits = torch.tensor([0.06, 0.6, 0.04, 0.3]).log().expand(10_000, -1)
    drawn = sample_top_p(logits, torch.arange(10_000) / 10_000, temperature=0.5, top_p=0.85)
    assert drawn.bincount(minlength=4).tolist() == pytest.approx([0, 8000, 0, 2000], abs=2)


def test_the_trained_planner_obeys_outright_requests(mini):
    disobeyed = [
        prompt for seed, (prompt, obeys) in enumerate(OUTRIGHT_REQUESTS) if not obeys(plan(mini, prompt, seed=seed))
    ]
    assert disobeyed == []


def test_genre_and_mood_shape_the_plan(mini):
    ambient, rock = (
        [plan(mini, prompt, seed=seed, duration_s=40) for seed in range(4)]
        for prompt in ("calm ambient", "aggressive rock")
    )
    assert max(layout.bpm for layout in ambient) < min(layout.bpm for layout in rock)
    assert all(any(role.instrument == "electric_guitar" for s in each.sections for role in s.roles) for each in rock)
    assert all(parse_layout(to_json(layout)).sections[-1].end_s == 40 for layout in ambient + rock)


def test_the_same_seed_gives_the_same_audio_and_global_randomness_is_untouched():
    state = torch.get_rng_state()
    first, second = (render(model, *compose(model, "pop", SHORT, seed=5)) for model in (load_model(), load_model()))
    assert torch.equal(first.waveform, second.waveform)
    assert torch.equal(state, torch.get_rng_state())


def test_takes_have_their_own_melodies_and_harmony_and_can_be_written_again_alone(mini):
    batch = compose(mini, "upbeat pop", SONG, seed=3, takes=6)
    for a, b in combinations(batch, 2):
        assert (a.indices[8:24, LEAD] != b.indices[8:24, LEAD]).float().mean() > 0.5
        assert not torch.equal(a.indices[:, CHORD], b.indices[:, CHORD])
    assert torch.equal(compose(mini, "upbeat pop", SONG, seed=batch[4].seed)[0].indices, batch[4].indices)
    assert not {each.seed for each in batch} & {each.seed for each in compose(mini, "pop", SHORT, seed=4, takes=6)}


def test_a_family_returns_as_closely_as_asked(mini):
    def shared_melody(variation):
        fields = {"family": "a", "variation": variation} if variation else {}
        layout = song(
            section("a", 0, 16, "chorus", FULL, family="a"),
            section("b", 16, 32, "chorus", FULL, **fields),
            section("c", 32, 36, "outro", GROOVE),
        )
        melodies = torch.stack([each.indices[:, LEAD] for each in compose(mini, "pop", layout, takes=8)])
        return (melodies[:, :32] == melodies[:, 32:64]).float().mean()

    same, light, strong, unrelated = map(shared_melody, ("same", "light_var", "strong_var", None))
    assert same > 0.95 > light > strong > unrelated


def test_missing_metadata_comes_from_the_prompt(mini):
    (codes,) = compose(mini, "waltz in 3/4 at 90 bpm", Layout(SHORT.sections))
    assert (codes.layout.bpm, codes.layout.time_signature) == (90, "3/4")
    assert codes.layout.key and len(codes.indices) == 15


def test_mini_says_that_it_does_not_sing(mini, caplog):
    compose(mini, "pop", song(section("s0", 0, 4, "verse", GROOVE, lyrics="la la la")))
    assert "does not sing" in caplog.text


def test_progress_can_cancel_within_a_step(mini):
    seen = []

    def progress(stage, done, total):
        seen.append(done)
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compose(mini, "pop", SONG, progress=progress)
    assert seen == [0, 1, 2, 3]


@pytest.mark.parametrize(("arguments", "cause"), [({"takes": 65}, "takes is 65"), ({"seed": -1}, "seed is -1")])
def test_limits_are_named(mini, arguments, cause):
    with pytest.raises(MusicLayoutError, match=cause):
        compose(mini, "pop", SHORT, **arguments)


class TestSteering:
    @pytest.mark.parametrize(("variation", "n_kept"), [("same", 40), ("light_var", 30), ("strong_var", 10)])
    def test_a_repeat_takes_over_a_set_share_of_its_source(self, ace_step, variation, n_kept):
        layout = song(*SONG.sections[:3], replace(SONG.sections[3], variation=variation), SONG.sections[4])
        sources = reuse_sources(ace_step, layout)[:, 0]
        assert sources[90 : 90 + n_kept].tolist() == list(range(20, 20 + n_kept))
        assert (sources >= 0).sum() == n_kept

    @pytest.mark.parametrize("change", [{"lyrics": "other words"}, {"roles": SONG.sections[2].roles}])
    def test_other_words_or_roles_are_never_a_copy(self, ace_step, change):
        layout = song(*SONG.sections[:3], replace(SONG.sections[3], **change), SONG.sections[4])
        assert (reuse_sources(ace_step, layout) < 0).all()

    def test_reused_codes_are_prefilled_and_not_sampled(self, ace_step):
        steps = []
        reusing = ComposeSettings(steering=Steering(reuse=True))
        (codes,) = compose(
            ace_step, "pop", SONG, settings=reusing, progress=lambda stage, done, total: steps.append(total)
        )
        assert len(codes.indices) == 150 and steps[-1] == 110
        assert torch.equal(codes.indices[90:130], codes.indices[20:60])

    def test_the_guide_is_the_tokenised_audio_of_mini(self, ace_step, mini):
        (codes,) = compose(ace_step, "pop", SHORT, seed=2, settings=ComposeSettings(steering=Steering(guide=True)))
        guide = render(mini, *compose(mini, "pop", SHORT, seed=2))
        assert torch.equal(codes.indices, ace_step.tokenize(guide.waveform, guide.sample_rate, SHORT))

    def test_the_guide_plays_through_the_models_soundfont(self, tmp_path):
        model = load_model(write_checkpoints(tmp_path), download=False, soundfont=tmp_path / "mine.sf2")
        assert model.guide_model() is model.guide_model()
        with pytest.raises(MusicLayoutError, match=r"mine\.sf2"):
            compose(model, "pop", SHORT, settings=ComposeSettings(steering=Steering(guide=True)))

    def test_an_lm_that_never_saw_a_layout_gains_drums_where_asked(self):
        base, no_steering = load_model("mini-base"), Steering(tags=False, captions=False, reuse=False)
        layout = song(section("a", 0, 8, "intro", ("strings:mid:med:low",)), section("b", 8, 16, "chorus", FULL))

        def contrast(steering):
            batch = compose(base, "pop", layout, takes=16, settings=ComposeSettings(steering=steering))
            drums = torch.stack([each.indices[:, -1] > 0 for each in batch]).float()
            return drums[:, 16:].mean() - drums[:, :16].mean()

        assert contrast(Steering()) > contrast(no_steering) + 0.3

    def test_stock_ace_step_plans_with_the_sections_of_mini(self, ace_step):
        layout = plan(ace_step, "calm piano, 30 seconds, no drums")
        assert layout.duration_s == 30 and layout.bpm and layout.key
        assert "drums" not in {role.instrument for each in layout.sections for role in each.roles}


def test_the_planner_can_give_one_instrument_two_roles(mini):
    sections = [each for seed in range(3) for each in plan(mini, "hard rock", seed=seed, duration_s=60).sections]
    assert any(sum(role.instrument == "electric_guitar" for role in each.roles) > 1 for each in sections)
