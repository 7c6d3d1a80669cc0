"""The templates in workflows/, and the script that has ComfyUI's own frontend write them and their thumbnails.

python -m tests.comfyui.templates [NAME ...]
"""

import json
import sys
import tempfile
from pathlib import Path

from ..comfyui_host import find_comfyui_host
from ..random_checkpoints import write_checkpoints
from .browser import open_studio, start_chromium
from .server import PACK, start_comfy
from .template_graph import SCREEN, Template, build, thumbnail

TURBO, SFT = "ace-step-1.5-turbo", "ace-step-1.5-sft"
ON_MINI = (
    "This runs on **mini**, which is built in and needs no GPU. For finished audio, choose "
    f"**{TURBO}** in Model, which then lists the files that it will download."
)
DOWNLOADS = (
    "Model lists any ACE-Step file that you lack, with its size, folder and link. "
    "The first run downloads them, 9.3 GiB at most."
)
LYRICS = """\
[Verse]
Streetlights hum on an empty lane
I count the windows in the rain
Every door I used to know
Keeps a little of the glow

[Chorus]
Carry me home, carry me home
Over the water, over the stone
"""
SCENE = "A thief creeps through a museum at night. The alarm goes off at 0:16, she runs, and at 0:32 she is safe. 40 s."
ANSWER = """\
An example answer. Paste your chat's over all of this.

```json
{"version": 1, "bpm": 120, "key": "D minor", "time_signature": "4/4", "sections": [
 {"start": 0, "end": 8, "label": "intro", "prompt": "tiptoeing", "roles": ["bass:low:sparse:low"]},
 {"start": 8, "end": 16, "label": "build",
  "roles": ["bass:low:med:med", "strings:high:sparse:low", "percussion:mid:sparse:low"]},
 {"start": 16, "end": 32, "label": "chorus", "prompt": "alarm and chase",
  "roles": ["bass:low:dense:high", "strings:high:dense:high", "brass:mid:med:high", "drums:low:dense:high"]},
 {"start": 32, "end": 40, "label": "outro", "prompt": "relief",
  "roles": ["acoustic_piano:mid:sparse:low", "strings:mid:sparse:low"]}]}
```
"""


def on_mini(heading, note):
    return Template("mini", f"## {heading}\n{note}\n\n{ON_MINI}")


def on_ace_step(model, heading, note, files=DOWNLOADS):
    return Template(model, f"## {heading}\n{note}\n\n{files}")


def quick_start():
    note = (
        "Write what you want in **Plan Layout** and press **Run**. What you say outright is obeyed: length, tempo, "
        "key, instruments and events. Then drag and paint the timeline, and run again. For other music, change a seed. "
        "**Keep** saves a take, and **Lock** keeps its music while you edit."
    )
    template = on_mini("Quick start", note).plan("uplifting dance track, one minute, drop at 0:30")
    return template.edit().codes("Edit Layout").render().preview(size=(440, 400))


def plan_edit_render():
    note = (
        "1. Select **Edit Layout** and press the play button above it, to make the plan and no music.\n"
        "2. Edit the timeline, and press Song to hear a sketch. It keeps your edit from then on.\n3. Press **Run**."
    )
    template = on_mini("Plan, edit, render", note).plan("tense electronic chase music, one minute, drop at 0:42")
    return template.edit().codes("Edit Layout").render().preview(size=(440, 400)).save()


def plan_with_an_llm():
    note = (
        "Describe the music in **Brief for an LLM**, press **Copy the brief** and paste it into any chat. Paste the "
        "chat's answer into **The answer**, and press **Run**. With an LLM node, connect **brief** to it, and its "
        "answer to Edit Layout's **text**."
    )
    return (
        on_mini("Plan with an LLM", note)
        .add("Brief for an LLM", "MusicLayoutBrief", (440, 360), prompt=SCENE)
        .add("The answer", "PrimitiveStringMultiline", (440, 240), value=ANSWER)
        .model_below()
        .edit(text=("The answer", 0))
        .codes("Edit Layout", prompt=("Brief for an LLM", 1))
        .render()
        .preview(size=(440, 400))
    )


def batch_and_rank():
    note = (
        "Eight takes are made in one batch. Each is checked against the layout, and the closest comes first. Nothing "
        "is saved until you have listened: press **Keep** or **Download** on the takes that you like."
    )
    return (
        on_mini("Batch and rank", note)
        .plan("energetic rock, 30 seconds, drums come in at 0:08")
        .codes(takes=8)
        .render()
        .add("Rank Takes", "MusicLayoutRank", takes=("Render Music", 0))
        .preview("Rank Takes", (960, 860))
    )


def redo_a_section():
    note = (
        "Sections or parts that you name in **Redo Sections** get new music. Changes on the timeline keep the music. "
        "To work on a saved song, drop its file on the canvas, and connect its **take** to Redo Sections and its "
        "**layout** to Edit Layout."
    )
    redone = {"model": ("Model", 0), "take": ("Render Music", 0), "layout": ("Edit Layout", 0)}
    return (
        on_mini("Redo a section", note)
        .narrow_note()
        .plan("hopeful piano pop, 40 seconds, with a chorus")
        .codes()
        .render()
        .preview(size=(480, 320), title="Before")
        .edit((760, 740))
        .add("Redo Sections", "MusicLayoutRedo", room=60, **redone, sections="s1")
        .preview("Redo Sections", (480, 320), "After")
    )


def game_loop():
    note = (
        "With **loop** on, the cue is whole bars to the sample, does not fade, and joins end to start. The WAV file "
        "has loop points and section markers."
    )
    prompt = "playful adventure game music, 16 bars at 120 bpm, no intro, no outro"
    return on_mini("Game loop", note).plan(prompt).codes(loop=True).render().preview().save()


def game_music_set():
    note = (
        "One theme gives **layers** of three intensities, which a game can crossfade at any moment, and **stingers** "
        "for events. Each layer has an intro, a loop and an outro, and its file has the loop points. For another "
        "theme, change a seed."
    )
    prompt = "epic orchestral adventure with bass and drums, 120 bpm, 16 seconds, an 8-bar chorus, no intro, no outro"
    model, theme = ("Model", 0), ("Render Music", 0)
    template = on_mini("Game music set", note).plan(prompt, (320, 540))
    return (
        template.codes(loop=True)
        .render()
        .add("Add Intro and Outro", "MusicLayoutIntroAndOutro", room=40, model=model, take=theme)
        .add("Make Layers", "MusicLayoutLayers", model=model, take=("Add Intro and Outro", 0))
        .add("Make Stingers", "MusicLayoutStingers", model=model, take=theme)
        .preview("Make Layers", (480, 740), "Layers", musiclayout_equal_loudness=False)
        .preview("Make Stingers", (400, 740), "Stingers")
        .add("Save layers", "MusicLayoutSaveTake", (300, 0), 130, take=("Make Layers", 0), filename_prefix="game/layer")
        .add(
            "Save stingers",
            "MusicLayoutSaveTake",
            (300, 0),
            130,
            take=("Make Stingers", 0),
            filename_prefix="game/stinger",
        )
        .in_columns(0, {1530: ["Layers", "Save layers"], 2036: ["Stingers", "Save stingers"]})
    )


def score_a_video():
    note = (
        "Upload a clip in **Load Video**, write a style in **Plan Layout** and press **Run**. The music gets the "
        "clip's length and follows its cuts, and **Save Video** has it under the clip's own sound.\n\n"
        "Then drag sections, or add hits, and run again. **Lock** a take to keep its music while you edit. For "
        "another clip, press **Back to the plan** and **Unlock**."
    )
    return (
        on_mini("Score a video", note)
        .narrow_note((732, 440))
        .add("Load Video", "LoadVideo", (210, 260))
        .add("Read Video", "MusicLayoutReadVideo", (210, 0), 80, video=("Load Video", 0))
        .model_below()
        .plan("warm cinematic adventure, strings and drums", (260, 460), footage=("Read Video", 0))
        .edit((780, 1000))
        .codes("Edit Layout")
        .render()
        .add("Mix", "MusicLayoutMixUnder", (220, 0), 100, music=("Render Music", 1), video=("Load Video", 0))
        .add("Save Video", "SaveVideo", (290, 340), video=("Mix", 1), filename_prefix="video/scored")
        .preview(size=(536, 580))
    )


def from_recording():
    note = (
        "Upload a song, a temp track or a video in **Load Audio**. Its sections, tempo, key, drums and bass become a "
        "layout, which you can edit. The prompt in **Generate Codes** gives that form new music and chooses what plays "
        "the **other** lane. No sound of the recording is used."
    )
    return (
        on_mini("The form of a recording", note)
        .add("Load Audio", "LoadAudio", (300, 170))
        .model_below()
        .add("Layout from Audio", "MusicLayoutExtractAudio", (210, 0), 60, audio=("Load Audio", 0))
        .edit(layout=("Layout from Audio", 0))
        .codes("Edit Layout", prompt="warm synthwave", size=(300, 320))
        .render()
        .preview(size=(440, 400))
    )


def from_midi():
    note = (
        "Upload a MIDI file in **Layout from MIDI**, or drop one on it. Its sections and instruments become a layout, "
        "which you can edit. The prompt in **Generate Codes** gives that form new music; no note of the file is used."
    )
    return (
        on_mini("The form of another song", note)
        .add("Layout from MIDI", "MusicLayoutExtract", (300, 0))
        .model_below()
        .edit(layout=("Layout from MIDI", 0))
        .codes("Edit Layout", prompt="warm synthwave", size=(300, 320))
        .render()
        .preview(size=(440, 400))
    )


def instrumental():
    note = (
        "The plan steers ACE-Step: each section gets its tag, a sentence of its own in the caption, and its exact "
        "number of codes."
    )
    prompt = "cinematic orchestral cue, one minute, strings and brass, climax at 0:42"
    return on_ace_step(TURBO, "Instrumental on turbo", note).plan(prompt).codes().render().preview().save()


def song_with_lyrics():
    note = (
        "The [Verse] and [Chorus] tags fix the sung sections, and their lines size them. ACE-Step gets them as you "
        "wrote them. Its LM works out the language, unless you set **language** in **Generate Codes**."
    )
    template = on_ace_step(TURBO, "Song with lyrics", note)
    template.plan("warm indie pop, soft female vocals, acoustic guitar", lyrics=LYRICS, duration="60")
    return template.codes().render().preview().save()


def guidance():
    note = (
        "The sft model was trained for guidance. One set of codes is rendered with the scales for codes, lyrics and "
        "caption at 1,7,7, and then with each of them moved. Edit **sweep** to try others: the LM does not run again."
    )
    return (
        on_ace_step(SFT, "4-way guidance", note)
        .plan("gritty funk rock, 30 seconds, guitar solo")
        .codes()
        .render((300, 0), sweep="1,7,7; 0.5,7,7; 2,7,7; 1,4,7; 1,10,7; 1,7,4; 1,7,10")
        .preview(size=(960, 860))
    )


def own_audio():
    note = (
        "Upload a song in **Load Audio**, and describe it in **Audio to Take**. Then, in **Redo Sections**:\n"
        "- name **sections** to make them again,\n- list sections to **append**, such as *verse, chorus*, or\n"
        "- empty **sections** and give a **prompt**, to cover it in another style."
    )
    redone = {"model": ("Model", 0), "take": ("Audio to Take", 0), "layout": ("Edit Layout", 0)}
    return (
        on_ace_step(TURBO, "Redo, extend or cover your own audio", note)
        .add("Load Audio", "LoadAudio", (330, 170))
        .model_below()
        .add("Audio to Take", "MusicLayoutAudioToTake", (300, 340), 60, model=("Model", 0), audio=("Load Audio", 0))
        .edit(layout=("Audio to Take", 1))
        .add("Redo Sections", "MusicLayoutRedo", (280, 0), 60, **redone, sections="s0")
        .preview("Redo Sections", (440, 400))
    )


def with_stock_loaders(heading, note, prompt):
    files = (
        "**Get the files first:** the stock loaders download nothing. ComfyUI lists those that you lack, and so does "
        "Model, with each one's size, folder and link. Put them in those folders and press R."
    )
    encoders = {"clip_name1": "qwen_0.6b_ace15.safetensors", "clip_name2": "qwen_1.7b_ace15.safetensors"}
    return (
        on_ace_step(TURBO, heading, note, files)
        .plan(prompt)
        .codes()
        .add("Text encoders", "DualCLIPLoader", (330, 0), **encoders, type="ace")
        .add("Diffusion model", "UNETLoader", (330, 0), unet_name="acestep_v1.5_turbo.safetensors")
        .add("VAE", "VAELoader", (330, 0), vae_name="ace_1.5_vae.safetensors")
    )


def with_stock_sampler(template, conditioning, latent, **seed):
    """As in ComfyUI's own template for turbo."""
    sampled = {"positive": (conditioning, 0), "negative": ("Negative", 0), "latent_image": latent}
    sampling = {"steps": 8, "cfg": 1, "sampler_name": "euler", "scheduler": "simple", "control_after_generate": "fixed"}
    return (
        template.add("Negative", "ConditioningZeroOut", conditioning=(conditioning, 0))
        .add("Shift", "ModelSamplingAuraFlow", model=("Diffusion model", 0), shift=3)
        .add("KSampler", "KSampler", model=("Shift", 0), **sampled, **sampling, **seed)
        .add("Decode", "VAEDecodeAudio", samples=("KSampler", 0), vae=("VAE", 0))
    )


def stock_sampler():
    note = "Our codes go to ComfyUI's own ACE-Step nodes, where quantised models, patches and other packs work."
    conditioning = "Codes to Conditioning"
    template = with_stock_loaders("The stock sampler", note, "dark synthwave, 30 seconds, drop at 0:12")
    template.add(conditioning, "MusicLayoutNativeConditioning", clip=("Text encoders", 0), codes=("Generate Codes", 0))
    with_stock_sampler(template, conditioning, (conditioning, 1))
    return template.add("Listen", "PreviewAudio", (300, 0), audio=("Decode", 0))


def stock_beside_ours():
    note = (
        "Write a prompt in **Plan Layout** and press **Run**. ComfyUI's own nodes get the same words, seed, length, "
        "tempo and key. Listen to both, and change the seed in **Generate Codes** for another pair. Both are checked "
        "against a layout that only ours was given, so judge the sound by ear."
    )
    prompt = "dark synthwave, 40 seconds, quiet intro, drums come in at 0:10, drop at 0:20"
    names = ("tags", "lyrics", "seed", "bpm", "duration", "timesignature", "language", "keyscale")
    same = {name: ("The same request", index) for index, name in enumerate(names)}
    template = (
        with_stock_loaders("The stock path beside ours", note, prompt)
        .render()
        .add("The same request", "MusicLayoutNativeInputs", (210, 0), codes=("Generate Codes", 0))
        .add(
            "Stock encoder",
            "TextEncodeAceStepAudio1.5",
            clip=("Text encoders", 0),
            control_after_generate="fixed",
            **same,
        )
        .add("Empty latent", "EmptyAceStep1.5LatentAudio", seconds=same["duration"])
    )
    with_stock_sampler(template, "Stock encoder", ("Empty latent", 0), seed=same["seed"])
    for name, audio in (("Ours", ("Render Music", 1)), ("Stock", ("Decode", 0))):
        template.add(f"{name}: listen", "PreviewAudio", (360, 0), audio=audio)
        template.add(f"{name}: check", "MusicLayoutCheck", (360, 260), audio=audio, layout=("Plan Layout", 0))
    return template.in_columns(0, {2070: ["Ours: listen", "Ours: check", "Stock: listen", "Stock: check"]})


TEMPLATES = {
    "Quick start": quick_start,
    "Plan, edit, render": plan_edit_render,
    "Plan with an LLM": plan_with_an_llm,
    "Batch and rank": batch_and_rank,
    "Redo a section": redo_a_section,
    "Score a video": score_a_video,
    "Game loop": game_loop,
    "Game music set": game_music_set,
    "Recording to layout to music": from_recording,
    "MIDI to layout to music": from_midi,
    "ACE-Step instrumental": instrumental,
    "ACE-Step song with lyrics": song_with_lyrics,
    "ACE-Step 4-way guidance": guidance,
    "ACE-Step your own audio": own_audio,
    "ACE-Step stock sampler": stock_sampler,
    "ACE-Step stock beside ours": stock_beside_ours,
}


def main(names):
    folder = PACK / "workflows"
    with tempfile.TemporaryDirectory() as base:
        for variant in ("turbo", "sft"):  # so that no loader lacks a file
            write_checkpoints(Path(base, "models"), "split", variant=variant)
        with start_comfy(find_comfyui_host(), Path(base)) as comfy, start_chromium() as browser:
            comfy.request("/api/settings", {"Comfy.NodeBadge.NodeSourceBadgeMode": "None"})
            with open_studio(browser, comfy, viewport=SCREEN) as studio:
                for name in names or TEMPLATES:
                    workflow, area = build(studio, TEMPLATES[name]())
                    (folder / f"{name}.json").write_text(json.dumps(workflow, indent=1) + "\n", "utf-8")
                    thumbnail(studio, workflow, area).save(folder / f"{name}.jpg", quality=80)


if __name__ == "__main__":
    main(sys.argv[1:])
