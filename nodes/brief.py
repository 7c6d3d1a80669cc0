"""The node that lets any LLM or chat plan a layout."""

from aiohttp import web
from comfy_api.latest import io
from server import PromptServer

from ..planning.brief import layout_brief
from .inputs import lyrics_input, prompt_input
from .sockets import CATEGORY


class Brief(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="MusicLayoutBrief",
            display_name="Brief for an LLM",
            category=CATEGORY,
            description="Instructions with which any LLM node or chat writes a layout, for Edit Layout's text input.",
            search_aliases=["chat", "language model"],
            is_output_node=True,  # so that it shows the brief for a linked prompt with nothing after it
            inputs=[
                prompt_input("The music that you want, in any words and any language."),
                lyrics_input("The LLM is told to place them in sections, word for word."),
            ],
            outputs=[
                io.String.Output("brief", tooltip="For an LLM node's prompt."),
                io.String.Output("prompt", tooltip="The prompt as you typed it. Connect it to Generate Codes."),
            ],
        )

    @classmethod
    def execute(cls, prompt: str, lyrics: str = "") -> io.NodeOutput:
        brief = layout_brief(prompt, lyrics)
        return io.NodeOutput(brief, prompt, ui={"musiclayout_brief": [brief]})


def add_brief_route() -> None:
    """So that the brief for typed words can be copied before anything runs."""

    @PromptServer.instance.routes.post("/musiclayout/brief")
    async def brief(request: web.Request) -> web.Response:
        words = await request.json()
        return web.json_response({"text": layout_brief(str(words["prompt"]), str(words["lyrics"]))})


NODES = [Brief]
