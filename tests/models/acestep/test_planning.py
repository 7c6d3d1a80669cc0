import random
from contextlib import contextmanager

import pytest

from musiclayout.layout import KEYS, LABELS, Layout, Role, Section
from musiclayout.layout.paper_block import to_layout_block
from musiclayout.models.acestep.constrained_decoding import ConstrainedDecoder
from musiclayout.models.acestep.layout_writer import LayoutWriter
from musiclayout.models.interface import Text

from ...random_checkpoints import write_layout_lm

DRUMS, BASS = Role.parse("drums:low:dense:high"), Role.parse("bass:low:med:med")
METADATA = {"bpm": [90.0, 120.0, 120.2], "duration": [20.0, 200.0], "key": KEYS, "time_signature": ["4/4", "7/8"]}


def random_pick(seed):
    generator = random.Random(seed)
    return lambda logits: generator.randrange(len(logits))


class FirstOptionPlanner:
    def __init__(self):
        self.asked, self.is_open = [], False

    @contextmanager
    def plan_writer(self, text, pick):
        self.is_open = True
        yield self
        self.is_open = False

    def choose(self, field, options):
        self.asked.append((field, list(options)))
        return options[0]


def test_on_stock_weights_the_planner_gets_the_chosen_metadata_and_then_the_sections(load, original):
    planner = FirstOptionPlanner()
    with load(original, sketcher=lambda: planner).plan_writer(Text("jazz"), random_pick(0)) as writer:
        chosen = {field: writer.choose(field, options) for field, options in METADATA.items()}
        assert not planner.is_open
        assert writer.choose("end", [8.0, 16.0]) == 8.0
    assert planner.asked == [*((field, [value]) for field, value in chosen.items()), ("end", [8.0, 16.0])]
    assert not planner.is_open


def test_every_option_can_be_chosen(model):
    seen = {field: set() for field in METADATA}
    options = METADATA | {"key": ["Bb major", "B major", "B minor"]}
    for seed in range(25):
        with model.plan_writer(Text(""), random_pick(seed)) as writer:
            for field in seen:
                seen[field].add(writer.choose(field, options[field]))
    assert seen == {field: set(values) for field, values in options.items()}


@pytest.fixture(scope="module")
def tuned(load, original, tmp_path_factory):
    return load(original, lm=write_layout_lm(tmp_path_factory.mktemp("tuned")))


def test_a_layout_tuned_lm_writes_the_very_text_that_its_codes_follow(tuned, monkeypatch):
    """The LM's free choices are scripted to be those that the Layout derives."""
    sections = (
        Section("s0", 0, 8.4, "verse", (DRUMS, BASS), "a"),
        Section("s1", 8.4, 12.5, "bridge", (BASS,)),
        Section("s2", 12.5, 20, "verse", (DRUMS,), "a", "light_var"),
    )
    layout, text = Layout(sections, 120, "A minor", "4/4"), Text("jazz")
    expected = tuned.lm_prompt(text, layout)
    assert expected[-1] == tuned.vocabulary.layout_tokens["</layout>"]

    def favour_expected(self, ids, allowed):
        assert ids == expected[: len(ids)]
        return allowed.index(expected[len(ids)])

    monkeypatch.setattr(ConstrainedDecoder, "_logits", favour_expected)
    with tuned.plan_writer(text, lambda index: index) as writer:
        for field, value in zip(METADATA, (120, 20, "A minor", "4/4"), strict=True):
            writer.choose(field, [value])
        for section, family in zip(sections, (0, 1, 0), strict=True):
            assert writer.choose("end", [section.end_s, 99.0, 120.0]) == section.end_s
            assert writer.choose("label", LABELS) == section.label
            assert writer.choose("family", [0, 1, 10]) == family
            if section.variation:
                assert writer.choose("variation", ["same", "light_var", "strong_var"]) == section.variation
            assert [writer.choose("role", [DRUMS, BASS, None]) for _ in range(len(section.roles) + 1)] == [
                *section.roles,
                None,
            ]
        written = writer._decoder.ids
    closing = tuned.vocabulary.encode(tuned.vocabulary.layout_pieces("</segments>\n</layout>"))
    assert written + closing == expected
    assert "<fam> id=fam_0 members=s0,s2 count=2 adj=false </fam>" in to_layout_block(layout)


@pytest.mark.parametrize("seed", range(3))
def test_a_layout_tuned_lm_plans_without_the_planner(tuned, model, seed):
    assert tuned.reads_layouts and not model.reads_layouts
    with tuned.plan_writer(Text("jazz"), random_pick(seed)) as writer:
        for field, options in METADATA.items():
            writer.choose(field, options)
        for field, options in {"end": [1.0, 12.0], "label": LABELS, "family": [0], "role": [DRUMS, BASS]}.items():
            assert writer.choose(field, options) in options
        assert isinstance(writer._sections, LayoutWriter)


def test_a_layout_tuned_lm_uses_its_own_head(tuned):
    lm = tuned.stages.network("lm")
    assert lm.head_weight is lm.lm_head.weight
