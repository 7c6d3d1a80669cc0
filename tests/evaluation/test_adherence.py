import torch

from musiclayout.audio.analysis import hear
from musiclayout.evaluation.adherence import MEASURES, adherence, inner_boundaries_s, shuffled_layouts

from ..songs import FULL, QUIET, section, song
from .music import RATE, quiet_then_full


def test_the_right_layout_scores_and_the_ends_of_a_wrong_one_earn_nothing():
    waveform, layout = quiet_then_full(4)
    hearing = hear(waveform, RATE)
    own = adherence(hearing, layout)
    wrong = adherence(hearing, song(section("a", 0, 10, "chorus", FULL), section("b", 10, 14, "outro", QUIET)))
    assert tuple(own) == MEASURES and own["repeats"] is None
    assert (own["boundary_f_0.5s"], own["energy_order"], own["drums_order"]) == (1, 1, 1)
    assert (wrong["boundary_f_3s"], wrong["energy_order"], wrong["drums_order"]) == (0, 0, 0)


def test_no_boundary_heard_scores_zero_and_none_asked_for_does_not_apply():
    silence = hear(torch.zeros(1, 14 * RATE), RATE)
    assert adherence(silence, quiet_then_full(4)[1])["boundary_f_3s"] == 0
    assert adherence(silence, song(section("a", 0, 14, "verse", FULL)))["boundary_f_3s"] is None


def test_only_a_long_rest_has_two_boundaries():
    spans = ((1, 8), (8.5, 16), (20, 30))
    layout = song(*(section(f"s{start}", start, end, "verse", FULL) for start, end in spans))
    assert inner_boundaries_s(layout) == [1, 8.5, 16, 20]


def test_every_shuffled_layout_is_anothers_at_its_own_length():
    layouts = [song(section("a", 0, n, "intro", QUIET), section("b", n, 10 + n, "verse", FULL)) for n in range(1, 8)]
    orders = set()
    for seed in range(5):
        controls = shuffled_layouts(layouts, seed)
        donors = tuple(control.sections[0].end_s for control in controls)
        assert sorted(donors) == list(range(1, 8)) and all(donor != own for own, donor in enumerate(donors, 1))
        assert [control.duration_s for control in controls] == [layout.duration_s for layout in layouts]
        orders.add(donors)
    assert len(orders) > 1 and shuffled_layouts(layouts, 4) == controls
