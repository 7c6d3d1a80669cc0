"""The one place where the pack's nodes are registered."""

from comfy_api.latest import ComfyExtension, io

from . import (
    audio_pictures,
    brief,
    check,
    conforming,
    cut,
    editor,
    export,
    game_music,
    layout_edits,
    layout_files,
    loaders,
    lock,
    midi,
    native,
    pipeline,
    prompt_list,
    recordings,
    redo,
    take_files,
    takes,
    video,
    words,
)
from .clips import add_clip_routes
from .pack_files import serve_pack_files
from .routes import add_routes


class MusicLayoutExtension(ComfyExtension):
    async def on_load(self) -> None:
        loaders.add_model_folder()
        add_routes()
        add_clip_routes()
        loaders.add_missing_files_route()
        brief.add_brief_route()
        takes.add_keep_route()
        serve_pack_files()

    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        modules = (
            loaders,
            pipeline,
            prompt_list,
            brief,
            editor,
            layout_edits,
            layout_files,
            midi,
            recordings,
            takes,
            redo,
            lock,
            game_music,
            check,
            conforming,
            video,
            words,
            take_files,
            cut,
            export,
            audio_pictures,
            native,
        )
        return [node for module in modules for node in module.NODES]
