"""The nodes that read a video and its markers for Plan Layout."""

from dataclasses import replace

from comfy_api.latest import Input, InputImpl, io
from torch import Tensor

from ..errors import MusicLayoutError
from ..planning import Footage, read_frames, read_markers, read_video
from ..planning.picture.markers import MARKER_SUFFIXES
from .clips import clip_name, images_clip_name
from .host import NodeProgress
from .inputs import AUTO, OrAuto, auto_input, unless_auto
from .layout_files import FileNode
from .paths import input_choices, input_file
from .sockets import CATEGORY, FootageSocket, MarkersSocket


class ReadVideo(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutReadVideo",
            display_name="Read Video",
            category=CATEGORY,
            description="Finds a video's length, cuts and motion, so that Plan Layout can fit music to them.",
            search_aliases=["score to picture", "soundtrack", "video to music", "scene detection", "cuts"],
            has_intermediate_output=True,
            inputs=[
                io.Video.Input("video", optional=True),
                io.Image.Input("images", optional=True, tooltip="The frames, in place of a video. They need fps."),
                auto_input("fps", "The frame rate of images. A video has its own.", advanced=False),
            ],
            outputs=[FootageSocket.Output("footage", tooltip="Connect it to Plan Layout.")],
        )

    @classmethod
    def execute(
        cls, video: Input.Video | None = None, images: Tensor | None = None, fps: OrAuto = AUTO
    ) -> io.NodeOutput:
        if video is not None and images is None:
            footage = replace(_footage_of(video), name=clip_name(video))
        elif video is not None or images is None:
            raise MusicLayoutError("Connect either a video or images.")
        elif rate := unless_auto(fps):
            footage = read_frames(images, rate, NodeProgress())
            footage = replace(footage, name=images_clip_name(images, footage.fps))
        else:
            raise MusicLayoutError("Images have no frame rate of their own. Set fps, such as 16 or 24.")
        return io.NodeOutput(footage, ui={"text": [f"Read {footage}."]})


def _footage_of(video: Input.Video) -> Footage:
    if isinstance(video, InputImpl.VideoFromFile):  # its components would be every frame at full size
        start_s, length_s = video.get_active_trim_window()
        return read_video(video.get_stream_source(), start_s, length_s or None, NodeProgress())
    components = video.get_components()
    return read_frames(components.images, float(components.frame_rate), NodeProgress())


class LoadMarkers(FileNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutLoadMarkers",
            display_name="Load Markers",
            category=CATEGORY,
            description="Read markers from Premiere, Resolve, Reaper or Audacity, an EDL or OpenTimelineIO.",
            search_aliases=["hit points", "cue sheet", "timecode", "edl", "otio"],
            inputs=[io.Combo.Input("file", options=input_choices(MARKER_SUFFIXES))],
            outputs=[MarkersSocket.Output("markers", tooltip="Connect it to Plan Layout.")],
        )

    @classmethod
    def execute(cls, file: str) -> io.NodeOutput:
        return io.NodeOutput(read_markers(input_file(file)))


NODES = [ReadVideo, LoadMarkers]
