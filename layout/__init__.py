"""The Layout: its vocabulary, formats and time. Nothing here imports torch or numpy."""

from .errors import LayoutError
from .keys import KEYS, Key, parse_key
from .structure import MAX_SECTIONS, Layout, Role, Section
from .time import MAX_BPM, MIN_BPM, bar_seconds, beats_per_bar, parse_time_signature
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
    "Role",
    "Section",
    "bar_seconds",
    "beats_per_bar",
    "parse_key",
    "parse_time_signature",
]
