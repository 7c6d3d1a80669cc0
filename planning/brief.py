"""Instructions with which any language model or chat can write a layout, for requests beyond our own reader."""

import json
from pathlib import Path

from ..layout import INSTRUMENTS, LABELS
from ..layout.time import MAX_GENERATION_S

_SCHEMA = Path(__file__).parents[1] / "layout" / "layout.schema.json"
EXAMPLE = """\
{"version": 1, "bpm": 120, "key": "A minor", "time_signature": "4/4", "sections": [
 {"start": 0, "end": 8, "label": "intro", "roles": ["acoustic_piano:mid:sparse:low"]},
 {"start": 8, "end": 24, "label": "chorus", "family": "theme", "prompt": "wide and bright",
  "roles": ["acoustic_piano:mid:med:med", "strings:high:med:high", "bass:low:med:med", "drums:low:dense:high"]},
 {"start": 24, "end": 32, "label": "outro", "family": "theme", "variation": "light_var",
  "roles": ["acoustic_piano:mid:sparse:low", "strings:mid:sparse:low"]}]}"""
_INSTRUCTIONS = f"""\
Plan a piece of music as a layout: its sections in time order, and who plays in each.
Answer with one JSON object in one code fence, and nothing else. Use no comments and no trailing commas.

Rules:
- Times are seconds. The first section starts at 0 and each starts where the last one ended. Leave a gap only for a \
silence that the request asks for. The piece lasts at most {MAX_GENERATION_S} seconds.
- Meet every length and time in the request exactly. Put other boundaries on bar lines, in sections of 4, 8 or 16 \
bars. A bar of 4/4 lasts 240 / bpm seconds, and a bar of 3/4 or 6/8 lasts 180 / bpm.
- A label is one of: {", ".join(LABELS)}. A drop or a climax is a chorus of high energy after a build.
- A hit is an accent at one time, and needs no section: list such times in "hits". A "sting" is the time of a last \
accent that ends the piece, in its last section and 2 to 3 seconds before the end. Leave both out unless they are \
asked for. Given frames or timecode, set "fps" and write the times as they are.
- A role is instrument:register:density:energy. The register is low, mid or high, the density sparse, med or dense, \
and the energy low, med or high. Give each section 1 to 8 roles. An instrument without a role is silent there.
- An instrument is one of: {", ".join(INSTRUMENTS)}. Use the nearest: a cello is strings, a flute woodwind, and a harp \
orchestral. A lead singer needs no role.
- Sections that share their material have the same "family". A later member may have a "variation": same, light_var \
or strong_var.
- A section's "prompt" holds a few words on its sound or its singer. Leave out what the roles already say.
- Put each block of the lyrics, word for word and without its tag, in its section's "lyrics". Allow about four seconds \
for a line, and give equal words equal lengths and one family. Write no lyrics unless the request asks you to."""


def layout_brief(prompt: str, lyrics: str = "") -> str:
    """The user's words are quoted as JSON, so that nothing in them can pass for one of our rules."""
    schema = json.dumps(json.loads(_SCHEMA.read_bytes()), separators=(",", ":"))
    request = {"request": prompt.strip()} | ({"lyrics": lyrics.strip()} if lyrics.strip() else {})
    parts = (
        _INSTRUCTIONS,
        f"An example of the form, not of the music:\n{EXAMPLE}",
        f"The JSON Schema:\n{schema}",
        f"The music to plan:\n{json.dumps(request, ensure_ascii=False, indent=1)}",
    )
    return "\n\n".join(parts) + "\n"
