"""The Layout: its vocabulary, formats and time. Nothing here imports torch or numpy."""

from .errors import LayoutError
from .formats import parse_layout, read_layout, write_layout
from .json_format import to_json
from .keys import KEYS, Key, parse_key
from .paper_block import round_to_seconds, to_layout_block
from .structure import MAX_SECTIONS, Layout, Marker, Role, Section, SettledLayout
from .text_format import to_text
from .time import MAX_BPM, MIN_BPM, Timebase, bar_seconds, beats_per_bar, parse_time, parse_time_signature
from .vocabulary import CHANGES, DENSITIES, ENERGIES, FAMILY_ROLES, INSTRUMENTS, LABELS, REGISTERS, TEXTURES, VARIATIONS

__all__ = [
    "CHANGES",
    "DENSITIES",
    "ENERGIES",
    "FAMILY_ROLES",
    "INSTRUMENTS",
    "KEYS",
    "LABELS",
    "MAX_BPM",
    "MAX_SECTIONS",
    "MIN_BPM",
    "REGISTERS",
    "TEXTURES",
    "VARIATIONS",
    "Key",
    "Layout",
    "LayoutError",
    "Marker",
    "Role",
    "Section",
    "SettledLayout",
    "Timebase",
    "bar_seconds",
    "beats_per_bar",
    "parse_key",
    "parse_layout",
    "parse_time",
    "parse_time_signature",
    "read_layout",
    "round_to_seconds",
    "to_json",
    "to_layout_block",
    "to_text",
    "write_layout",
]
