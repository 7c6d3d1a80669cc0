"""API graphs of the pack's nodes, and the audio that they give."""

import io

import soundfile


def node(class_type, **inputs):
    return {"class_type": f"MusicLayout{class_type}", "inputs": inputs}


def song_graph(model, prompt, *, plan=None, codes=None, render=None):
    """Load, plan, codes, render and preview. The keywords hold further inputs of those nodes."""
    own_guidance = {"codes_guidance": -1, "lyrics_guidance": -1, "caption_guidance": -1}
    shared = {"model": ["model", 0], "seed": 0}
    return {
        "model": node("LoadModel", model=model),
        "plan": node("Plan", **shared | {"prompt": prompt} | (plan or {})),
        "codes": node("Codes", **shared | {"layout": ["plan", 0], "prompt": prompt, "takes": 1} | (codes or {})),
        "render": node("Render", **shared | {"codes": ["codes", 0]} | own_guidance | (render or {})),
        "preview": node("Preview", takes=["render", 0]),
    }


def previewed(result, name="preview"):
    assert result.error is None, result.error
    return result.outputs[name]["musiclayout_takes"]


def audio_of(comfy, record):
    """[samples, channels], and the sample rate."""
    return soundfile.read(io.BytesIO(comfy.fetch(record)))
