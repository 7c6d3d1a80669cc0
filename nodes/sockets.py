"""The pack's own socket types, and its place in the node menu."""

from comfy_api.latest import io

CATEGORY = "audio/MusicLayout"

ModelSocket = io.Custom("MUSICLAYOUT_MODEL")
RequestSocket = io.Custom("MUSICLAYOUT_REQUEST")
FootageSocket = io.Custom("MUSICLAYOUT_FOOTAGE")
MarkersSocket = io.Custom("MUSICLAYOUT_MARKERS")
LayoutSocket = io.Custom("MUSICLAYOUT_LAYOUT")
CodesSocket = io.Custom("MUSICLAYOUT_CODES")
TakeSocket = io.Custom("MUSICLAYOUT_TAKE")
WhisperSocket = io.Custom("MUSICLAYOUT_WHISPER")
LorasSocket = io.Custom("MUSICLAYOUT_LORAS")
