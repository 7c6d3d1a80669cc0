import json


def test_the_default_timeline_runs(comfy):
    timeline = comfy.json("/object_info/MusicLayoutEdit")["MusicLayoutEdit"]["input"]["required"]["timeline"][1]
    result = comfy.run(
        {
            "edit": {"class_type": "MusicLayoutEdit", "inputs": {"hold": False, "timeline": timeline["default"]}},
            "show": {"class_type": "PreviewAny", "inputs": {"source": ["edit", 1]}},
        }
    )
    assert json.loads(result.outputs["show"]["text"][0]) == json.loads(timeline["default"])
