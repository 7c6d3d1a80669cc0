"""The command that plans a layout."""

from argparse import ArgumentParser, Namespace

from ..generation.processes import Processes
from ..planning import Planner, understood
from .layouts import check_layout_path, save_layout, summary
from .model_choice import add_model_arguments, load_chosen_model
from .outputs import add_output, protect_inputs
from .progress import terminal_progress
from .request_options import add_plan_arguments, chosen_request


def add_arguments(parser: ArgumentParser) -> None:
    add_plan_arguments(parser)
    add_output(parser, ".json, .txt (the paper's text) or .png")
    add_model_arguments(parser, "mini")


def run(arguments: Namespace) -> None:
    check_layout_path(arguments.output)
    protect_inputs(arguments)
    planner = Planner(chosen_request(arguments))
    print(understood(planner.request))
    with terminal_progress() as progress:
        model = load_chosen_model(arguments, Processes(arguments.device), progress)
        layout = planner.plan(model, arguments.seed, progress)
    save_layout(layout, arguments.output)
    print(summary(layout))
