"""Every Python name that the manual of 0.1 shows still imports from where it is shown."""

from pkgutil import resolve_name

import pytest

SHOWN = {
    "errors": "MusicLayoutError",
    "layout": "parse_layout read_layout write_layout to_json to_text to_layout_block",
    "layout.edits": "change_intensity change_roles",
    "layout.form": "rewrite_form",
    "layout.region": "Region",
    "audio.analysis": "analyse",
    "midi.extraction": "extract_layout",
    "midi.playing": "play_song",
    "midi.reading": "read_midi",
    "models": "load_model",
    "models.acestep": "Lora",
    "models.placement": "GIB Placement",
    "generation": "RenderSettings Steering check compose load_model load_take midi_of plan rank redo render save_take",
    "evaluation.adherence": "adherence beside_control shuffled_layouts",
    "evaluation.clip": "describe",
    "evaluation.comparison": "compare_clips",
}


@pytest.mark.parametrize("module", SHOWN)
def test_the_names_are_where_the_manual_showed_them(module):
    for name in SHOWN[module].split():
        found = resolve_name(f"musiclayout.{module}:{name}")
        assert callable(found) or name == "GIB", name  # a submodule of the same name would hide a function


def test_ace_step_still_shows_its_lms_prompt(ace_step):
    assert callable(ace_step.lm_prompt)
