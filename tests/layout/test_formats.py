import json
import re
import subprocess
import sys
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from musiclayout import layout as ml
from musiclayout.errors import MusicLayoutError
from musiclayout.layout import Layout, LayoutError, Role, Section, parse_layout, to_json, to_text
from musiclayout.layout.json_format import LAYOUT_FIELDS, REQUIRED_FIELDS, SECTION_FIELDS
from musiclayout.layout.structure import OPTIONAL_VOCABULARIES

SONG = (Path(__file__).parent / "song.json").read_text(encoding="utf-8")
PAPER = (Path(__file__).parent / "paper.txt").read_text(encoding="utf-8")
SCHEMA = json.loads((files("musiclayout.layout") / "layout.schema.json").read_text())
ROLE_VOCABULARIES = (ml.INSTRUMENTS, ml.REGISTERS, ml.DENSITIES, ml.ENERGIES)
seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))


def maybe(values):
    return st.none() | st.sampled_from(values)


@st.composite
def layouts(draw, steps_per_second=1):
    roles = st.builds(Role, *map(st.sampled_from, ROLE_VOCABULARIES))
    words = st.text(max_size=12) | st.sampled_from(["</think>", "<layout>", "a\n```\nb", "a\u2028b", ' "x": '])
    id_format = draw(st.sampled_from(["s{}", "s1{}", "Part {}. <é>"]))
    sections, end = [], 0
    for index in range(draw(st.integers(1, 6))):
        start = end + draw(st.sampled_from([0, 0, 3]))
        end = start + draw(st.integers(1, 60))
        family = draw(maybe(["fam_0", "fam_1", "fam_7", "A", "big chorus"]))
        returns = any(section.family == family for section in sections)
        variations = ["unique"] if family is None else ml.VARIATIONS[returns:]
        sections.append(
            Section(
                id_format.format(index),
                start / steps_per_second,
                end / steps_per_second,
                draw(st.sampled_from(ml.LABELS)),
                tuple(draw(st.lists(roles, min_size=1, max_size=4, unique_by=lambda r: (r.instrument, r.register)))),
                family,
                *(draw(maybe(values)) for values in (variations, ml.TEXTURES, ml.CHANGES, ml.FAMILY_ROLES)),
                draw(words),
                draw(words),
            )
        )
    return Layout(tuple(sections), draw(maybe([30, 97.5, 300])), draw(maybe(ml.KEYS)), draw(maybe(["4/4", "6/8"])))


@seeded
@given(layouts(steps_per_second=7))
def test_json_loses_nothing_and_follows_the_schema(layout):
    assert parse_layout(to_json(layout)) == layout
    jsonschema.Draft202012Validator(SCHEMA).validate(json.loads(to_json(layout)))


@seeded
@given(layouts())
def test_text_loses_nothing_in_whole_seconds(layout):
    assert parse_layout(to_text(layout)) == layout


@seeded
@given(layouts(steps_per_second=7))
def test_the_bare_block_has_only_the_papers_grammar_and_survives_json(layout):
    block = ml.to_layout_block(layout)
    segment = r"<seg> id=s\d+ time=\d+-\d+ label=\w+ texture=\w+ change=\w+ fam=fam_\d+ fam_role=\w+ variation=\w+ "
    assert re.fullmatch(
        r"<layout>\n<families>\n(<fam> id=fam_\d+ members=s\d+(,s\d+)* count=\d+ adj=(true|false) </fam>\n)+</families>"
        rf"\n<segments>\n({segment}repeat=(true|false) <roles> [\w:| ]+ </roles> </seg>\n)+</segments>\n</layout>",
        block,
    )
    assert to_text(parse_layout(to_json(parse_layout(block)))) == block + "\n"


def test_the_samples_are_canonical():
    assert to_json(parse_layout(SONG)) == SONG
    assert to_text(parse_layout(PAPER)) == PAPER
    assert parse_layout(PAPER).sections[0].texture == "harmonic_bed"


def test_the_schema_lists_what_the_code_accepts():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    section = SCHEMA["$defs"]["section"]
    assert tuple(SCHEMA["properties"]) == LAYOUT_FIELDS
    assert (tuple(section["properties"]), tuple(section["required"])) == (SECTION_FIELDS, REQUIRED_FIELDS)
    for name, vocabulary in {"label": ml.LABELS, **OPTIONAL_VOCABULARIES}.items():
        assert tuple(section["properties"][name]["enum"]) == vocabulary
    assert SCHEMA["$defs"]["role"]["pattern"] == f"^({'):('.join(map('|'.join, ROLE_VOCABULARIES))})$"
    bpm, sections = SCHEMA["properties"]["bpm"], SCHEMA["properties"]["sections"]
    assert (bpm["minimum"], bpm["maximum"], sections["maxItems"]) == (ml.MIN_BPM, ml.MAX_BPM, ml.MAX_SECTIONS)


@pytest.mark.parametrize(
    ("clean", "old", "new"),
    [
        (SONG, "{\n", "\ufeff{\n"),
        (SONG, "\n", "\r\n"),
        (SONG, '"label": "chorus"', '"Label" : " CHORUS"'),
        (SONG, "time_signature", "timeSignature"),
        (SONG, "acoustic_piano:mid", "Acoustic Piano : MID "),
        (SONG, "120", '"120 BPM"'),
        (SONG, '"version": 1', '"version": "1"'),
        (SONG, ": 42", ': "0:42"'),
        (SONG, ": 24", ': "24"'),
        (SONG, ": 8", ': "Bar 5"'),
        (SONG, "A minor", "Am"),
        (SONG, '"id": "s2", ', '"family": null, '),
        (SONG, '["drums:low:dense:high", "bass:low:med:high"]', '"drums:low:dense:high | bass:low:med:high"'),
        (
            SONG,
            '"strings:mid:sparse:low"',
            '{"instrument":"strings","register":"mid","density":"sparse","energy":"low"}',
        ),
        (SONG, SONG, f"Here you go:\n\n```json\n{SONG}```\nEnjoy!"),
        (PAPER, PAPER, PAPER.upper()),
        (PAPER, PAPER, f"```\n{PAPER}```"),
        (PAPER, "\n", " "),
        (PAPER, " ", "\r\n  "),
        (PAPER, ":", " : "),
        (PAPER, "=", " = "),
        (PAPER, "s1,s2", "s1, s2"),
        (PAPER, "40-68", "0:40 - 1:08"),
        (PAPER, "count=2", 'count="2"'),
        (PAPER, PAPER[PAPER.index("<families>") : PAPER.index("<segments>")], ""),
    ],
    ids=lambda text: text[:16],
)
def test_input_as_people_type_it(clean, old, new):
    assert old in clean
    assert parse_layout(clean.replace(old, new)) == parse_layout(clean)


@pytest.mark.parametrize(
    ("clean", "old", "new", "section_id", "message"),
    [
        (SONG, '"label": "verse"', '"lable": "verse"', "s2", "'lable'. Did you mean 'label'"),
        (SONG, "strings", "violins", "s0", "Did you mean 'strings'"),
        (SONG, '"start": 24', '"start": 23', "s2", "overlaps s1"),
        (SONG, '"start": 24', '"start": 24, "Start": 25', "s2", "given twice"),
        (SONG, '"start": 24, ', "", "s2", "start is missing"),
        (SONG, ": 58", ": 3601", "s3", "an hour"),
        (SONG, ": 58", ': "0:75"', "s3", "unknown time"),
        (SONG, ": 58", ': "58,5"', "s3", "unknown time"),
        (SONG, ": 58", ": " + "9" * 5000, "s3", "an hour"),
        (SONG, ": 58", ": NaN", None, "NaN"),
        (SONG, ": 58", ": " + "[" * 200_000, None, "nested too deeply"),
        (SONG, '"version": 1', '"version": 3, "new": 0', None, "version 3"),
        (SONG, "120", "500", None, "30 to 300"),
        (SONG, "  ]", ",]", None, "Not valid JSON at line 1"),
        (SONG, "half", "x" * 1_000_000, None, "1 MB"),
        (SONG, '"sections": [', '"sections": [' + "{}," * 256, None, "256 sections"),
        (SONG, SONG, " ", None, "empty"),
        (PAPER, "</layout>", "", None, "</layout> is expected"),
        (PAPER, "<segments>", "", None, "<segments> is expected"),
        (PAPER, "</layout>", "</layout> more", None, "stray text"),
        (PAPER, "id=s2", "id=s1", "s1", "used twice"),
        (PAPER, "40-68", "5-10", "s2", "time order"),
        (PAPER, "40-68", "40-40", "s2", "must come after"),
        (PAPER, "40-68", "40-68.5", "s2", "whole seconds"),
        (PAPER, "time=40-68", "bars=9-16", "s2", "bar spans"),
        (PAPER, "change=lift", "change=up", "s1", "unknown change"),
        (PAPER, "change=lift", "change=lift energy=high", "s1", "belongs to each role"),
        (PAPER, "sax:high:med:high", "sax:high:med", "s2", "four fields"),
        (PAPER, "sax:high:med:high", "<role>lead</role>", "s2", "'<role>'"),
        (PAPER, "sax:", "program_65:", "s2", "unknown instrument"),
        (PAPER, "sax:high:med:high", "<|audio_code_7|>", "s2", "audio code"),
        (PAPER, "count=2", "count=3", None, "count=3 but lists 2"),
        (PAPER, "s1,s2", "s1,s0", None, "are: s1, s2"),
        (PAPER, "2 adj=true", "2 adj=false", None, "adj=false"),
        (PAPER, "fam=fam_0", "fam=fam_9", "s0", "not declared"),
        (PAPER, "repeat=false", "repeat=true", "s0", "1 member"),
        (PAPER, "<layout>", '<think>\ns7.prompt: "x"\n</think><layout>', None, "'s7'"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_mistakes_are_refused_by_name(clean, old, new, section_id, message):
    with pytest.raises(LayoutError, match=re.escape(message)) as refusal:
        parse_layout(clean.replace(old, new))
    assert refusal.value.section_id == section_id


def test_bars_need_a_tempo_and_fix_the_metre():
    sections = [{"start": "bar 1", "end": "bar 9", "label": "verse", "roles": ["bass:low:med:med"]}]
    layout = parse_layout(json.dumps({"bpm": 60, "sections": sections}))
    assert (layout.duration_s, layout.time_signature) == (32, "4/4")
    assert parse_layout(json.dumps({"bpm": 60, "time_signature": "6/8", "sections": sections})).duration_s == 24
    with pytest.raises(LayoutError, match="needs a tempo"):
        parse_layout(json.dumps({"sections": sections}))


def test_writing_returns_what_the_file_holds(tmp_path):
    song = parse_layout(SONG)
    layout = replace(song, sections=(replace(song.sections[0], end_s=0.2), replace(song.sections[1], start_s=0.2)))
    assert ml.write_layout(layout, tmp_path / "曲 1.JSON") == ml.read_layout(tmp_path / "曲 1.JSON") == layout
    rounded = ml.write_layout(layout, tmp_path / "a.txt")
    assert rounded == ml.read_layout(tmp_path / "a.txt")
    assert [(section.start_s, section.end_s) for section in rounded.sections] == [(0, 1), (1, 24)]
    with pytest.raises(MusicLayoutError, match=r"Accepted: \.json, \.txt"):
        ml.write_layout(layout, tmp_path / "a.yaml")


def test_importing_loads_no_heavy_library():
    script = "import sys, musiclayout.layout; sys.exit(bool({'torch', 'numpy', 'pydantic'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
