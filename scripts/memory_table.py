"""Print the memory table of docs/models.md. It is computed from shapes, so it needs no weights and no GPU."""

from musiclayout.models.acestep.architecture import published_architecture
from musiclayout.models.acestep.memory import bf16_bytes, least_bytes
from musiclayout.models.placement import GIB

ROWS = {
    "LM 0.6B": ("lm", {"lm": "0.6b"}),
    "LM 1.7B (default)": ("lm", {}),
    "LM 4B": ("lm", {"lm": "4b"}),
    "DiT 2B (default)": ("dit", {}),
    "DiT XL": ("dit", {"xl": True}),
    "Text encoder": ("text_encoder", {}),
    "Lyric and timbre encoders": ("conditions", {}),
    "Detokenizer": ("detokenizer", {}),
    "VAE decoder": ("vae_decoder", {}),
}

print("| Stage | Weights | bf16, 240 s | bf16, 600 s | fp32, 240 s | fp32, 600 s |")
print("|---|---|---|---|---|---|")
for name, (stage, choice) in ROWS.items():
    architecture = published_architecture(**choice)
    needs = [least_bytes(architecture, item_bytes, seconds)[stage] for item_bytes in (2, 4) for seconds in (240, 600)]
    cells = (f"{size / GIB:.1f}" for size in (bf16_bytes(architecture)[stage], *needs))
    print(f"| {name} | {' | '.join(cells)} |")
