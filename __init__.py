"""MusicLayout: music generation from an editable, time-aligned layout.

This folder is both a ComfyUI node pack and the pip package `musiclayout`. Importing it does nothing.
"""

from typing import Any

WEB_DIRECTORY = "web"


def comfy_entrypoint() -> Any:
    # Imported here so that the command line and the Python API need no ComfyUI.
    from .nodes.extension import MusicLayoutExtension

    return MusicLayoutExtension()
