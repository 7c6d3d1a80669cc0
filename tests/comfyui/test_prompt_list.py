from musiclayout.generation import load_take

from .graphs import node, song_graph

TABLE = (
    "Name\tPrompt\tLength\tSeed\tTakes\tKey\tSteps\n../a\trock\t4\t7\t2\nb\tpop\t4\t\t\tH sharp\nc\tjazz\t6,5\t\t\t\t3"
)


def show(source, output):
    return {"class_type": "PreviewAny", "inputs": {"source": [source, output]}}


def test_each_take_of_a_pasted_table_is_saved_under_its_rows_name(comfy):
    seed = {"seed": ["list", 2]}
    graph = song_graph("mini", ["list", 0], plan=seed | {"duration": ["list", 4]}, codes=seed) | {
        "list": node("Prompts", prompts=TABLE),
        "preview": node("SaveTake", take=["render", 0], filename_prefix=["list", 1], format="wav"),
    }
    result = comfy.run(graph)
    assert result.error is None, result.error
    names = [record["filename"] for record in result.outputs["preview"]["audio"]]
    takes = [load_take(comfy.base_directory / "output" / name) for name in names]
    made = [(name[:2], take.codes.seed, take.layout.duration_s) for name, take in zip(names, takes, strict=True)]
    assert made == [("_a", 7, 4), ("_a", 7 + 2**32, 4), ("c_", 0, 6.5)]
    assert takes[0].layout == takes[1].layout
    left_out, unused = result.outputs["list"]["text"]
    assert left_out.startswith("Row 3 is left out.") and "H sharp" in left_out and unused.endswith(": key, steps.")


def test_a_file_and_its_lyrics_come_from_the_input_folder_and_are_read_again_when_they_change(comfy):
    folder = comfy.base_directory / "input"
    (folder / "songs.csv").write_text("prompt;lyrics\npop;words.txt\npop;../../outside.txt")
    graph = {"list": node("Prompts", prompts="", file="songs.csv"), "show": show("list", 3)}
    for words in ("la la", "oh oh oh"):
        (folder / "words.txt").write_text(words)
        result = comfy.run(graph)
        assert result.outputs["show"]["text"] == [words]
        assert "outside ComfyUI's input folder" in result.outputs["list"]["text"][0]
