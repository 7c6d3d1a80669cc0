"""Nodes that edit a layout without a hand on the mouse."""

from collections.abc import Callable
from typing import Any

from comfy_api.latest import io

from ..layout import DENSITIES, ENERGIES, KEYS, MAX_BPM, MIN_BPM, Layout
from ..layout.edits import ROLE_ACTIONS, SHIFTS, change_intensity, change_roles
from ..layout.form import rewrite_form
from ..layout.region import Region
from ..layout.retiming import TIME_SIGNATURES, fit_to_length, set_metadata
from ..layout.time import MAX_DURATION_S
from .host import notices
from .sockets import CATEGORY, LayoutSocket

KEEP, CLEAR = "keep", "clear"
_DEFAULT_BPM = 120
_TIME_FORMS = "Seconds, m:ss, 'bar 9' or, in a layout with a frame rate, 'frame 516' or timecode."


def _schema(node_id: str, display_name: str, description: str, *inputs: io.Input) -> io.Schema:
    return io.Schema(
        node_id=node_id,
        display_name=display_name,
        category=CATEGORY,
        description=description,
        inputs=[LayoutSocket.Input("layout"), *inputs],
        outputs=[LayoutSocket.Output(display_name="layout")],
    )


def _edited(edit: Callable[..., Layout], *arguments: Any, **options: Any) -> io.NodeOutput:
    with notices() as text:
        return io.NodeOutput(edit(*arguments, **options), ui={"text": text})


def _region_inputs() -> list[io.Input]:
    return [
        io.String.Input("sections", default="", tooltip="Ids, labels or families, such as 's2, chorus'. Empty: all."),
        io.String.Input("start", default="", tooltip=f"{_TIME_FORMS} Empty: from the beginning."),
        io.String.Input("end", default="", tooltip=f"{_TIME_FORMS} Empty: to the end."),
    ]


class ChangeRoles(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return _schema(
            "MusicLayoutChangeRoles",
            "Change Roles",
            "Set, add or remove instruments in chosen sections or a time range.",
            io.Combo.Input("action", options=list(ROLE_ACTIONS), default="add"),
            io.String.Input(
                "roles",
                default="drums:low:dense:high, bass:low:sparse:high",
                multiline=True,
                tooltip="instrument:register:density:energy, with commas between. To remove, the instrument is enough.",
            ),
            *_region_inputs(),
        )

    @classmethod
    def execute(cls, layout: Layout, action: str, roles: str, sections: str, start: str, end: str) -> io.NodeOutput:
        return _edited(change_roles, layout, action, roles, Region(sections, start, end))


class ChangeIntensity(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return _schema(
            "MusicLayoutChangeIntensity",
            "Change Density and Energy",
            "Set or shift how busy and how strong the roles are in chosen sections or a time range.",
            io.Combo.Input("density", options=[KEEP, *SHIFTS, *DENSITIES]),
            io.Combo.Input("energy", options=[KEEP, *SHIFTS, *ENERGIES]),
            io.String.Input("instruments", default="", tooltip="Such as 'drums, bass'. Empty: all."),
            *_region_inputs(),
        )

    @classmethod
    def execute(
        cls, layout: Layout, density: str, energy: str, instruments: str, sections: str, start: str, end: str
    ) -> io.NodeOutput:
        changes = {name: value for name, value in (("density", density), ("energy", energy)) if value != KEEP}
        return _edited(change_intensity, layout, Region(sections, start, end), instruments=instruments, **changes)


class RewriteForm(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return _schema(
            "MusicLayoutRewriteForm",
            "Rewrite Form",
            "Keep a layout up to a time and give it new sections from there.",
            io.String.Input("after", default="0:16", tooltip=f"{_TIME_FORMS} Empty: add to the end."),
            io.String.Input(
                "form",
                default="breakdown 4, build 4, chorus, outro",
                multiline=True,
                tooltip="Labels, each with a length in bars ('8') or seconds ('12s'), or none to share what is left.",
            ),
            LayoutSocket.Input("continuation", optional=True, tooltip="A second layout, used in place of the form."),
        )

    @classmethod
    def execute(cls, layout: Layout, after: str, form: str, continuation: Layout | None = None) -> io.NodeOutput:
        return _edited(rewrite_form, layout, after, continuation or form)


class FitLength(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return _schema(
            "MusicLayoutFitLength",
            "Fit Layout to Length",
            "Stretch or shorten every section, on bar lines, so that the same form has another length.",
            io.Float.Input("seconds", default=60, min=1, max=MAX_DURATION_S, step=0.001, round=0.001),
            io.Boolean.Input(
                "whole_bars",
                default=False,
                tooltip="On: end on the nearest bar line. Off: end exactly; the last section takes up the difference.",
            ),
        )

    @classmethod
    def execute(cls, layout: Layout, seconds: float, whole_bars: bool) -> io.NodeOutput:
        return _edited(fit_to_length, layout, seconds, whole_bars)


class SetTempo(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return _schema(
            "MusicLayoutSetTempo",
            "Set Tempo, Key and Metre",
            "Set tempo, key and metre, or clear them so that another prompt chooses its own.",
            io.Combo.Input("tempo", options=[KEEP, CLEAR, "set"]),
            io.Float.Input(
                "bpm",
                default=_DEFAULT_BPM,
                min=MIN_BPM,
                max=MAX_BPM,
                step=0.01,
                tooltip="Changing it turns tempo to 'set'.",
            ),
            io.Combo.Input("key", options=[KEEP, CLEAR, *KEYS]),
            io.Combo.Input("time_signature", options=[KEEP, CLEAR, *TIME_SIGNATURES]),
            io.Boolean.Input(
                "keep_bars",
                default=False,
                tooltip="On: sections keep their number of bars, so their times move. Off: they keep their times.",
            ),
        )

    @classmethod
    def execute(
        cls, layout: Layout, tempo: str, bpm: float, key: str, time_signature: str, keep_bars: bool
    ) -> io.NodeOutput:
        chosen = {"bpm": bpm if tempo == "set" else tempo, "key": key, "time_signature": time_signature}
        changes = {name: None if value == CLEAR else value for name, value in chosen.items() if value != KEEP}
        is_unused = tempo != "set" and bpm != _DEFAULT_BPM
        text = (
            [f"The bpm of {bpm:g} is not used, because tempo is '{tempo}'. Choose 'set' to use it."]
            if is_unused
            else []
        )
        return io.NodeOutput(set_metadata(layout, keep_bars=keep_bars, **changes), ui={"text": text})


NODES = [ChangeRoles, ChangeIntensity, RewriteForm, FitLength, SetTempo]
