"""A run's results go to the workflow that queued it, whichever tab is open when they arrive."""

from contextlib import contextmanager

from playwright.sync_api import expect

from .browser import Editor, song_graph
from .editing import EDIT, STARTER, both_frontends, plan

pytestmark = both_frontends


def planned_song(studio):
    nodes, links = song_graph("funk", takes=1, preview_size=[400, 300])
    nodes["edit"] |= EDIT
    nodes["preview"] |= {"pos": [1020, 160]}
    nodes["planner"] = {"type": "PrimitiveStringMultiline", "values": {"value": plan("hook")}}
    nodes["save"] = {"type": "MusicLayoutSaveLayout", "pos": [1020, 560]}
    studio.build(nodes, [*links, ("planner", 0, "edit", "text"), ("edit", 0, "save", "layout")])
    return Editor(studio)


@contextmanager
def held_back_run(studio):
    """Press Run. The request gets no further than the route that this gives."""
    routes = []
    studio.page.route("**/api/prompt", lambda route: routes.append(route), times=1)
    studio.page.evaluate(
        """() => {
          window.hasEnded = false;
          app.api.addEventListener("execution_success", () => (window.hasEnded = true), {once: true});
          app.queuePrompt(0);
        }"""
    )
    while not routes:
        studio.page.wait_for_timeout(20)
    yield routes[0]
    studio.page.wait_for_function("window.hasEnded")


def change_tab(studio, direction):
    studio.page.evaluate("(command) => app.extensionManager.command.execute(command)", f"Workspace.{direction}")


def expect_results(studio, are_there):
    expect(studio.page.locator(".ml-editor:visible .ml-block b")).to_have_text(
        ["hook"] if are_there else [label for label, *_ in STARTER]
    )
    expect(studio.page.locator(".ml-take:visible")).to_have_count(int(are_there))
    expect(studio.page.locator(".ml-notice:visible", has_text="Saved")).to_have_count(int(are_there))


def test_results_wait_for_their_own_tab(studio):
    planned_song(studio)
    twin = studio.workflow()
    with held_back_run(studio) as route:
        studio.open_file(twin)
        studio.page.wait_for_function("app.extensionManager.workflow.activeWorkflow.filename === 'shared'")
        route.continue_()
    Editor(studio)
    expect_results(studio, False)
    for _ in range(2):  # the second time, ComfyUI hands back what it has stored for each tab
        change_tab(studio, "PreviousOpenedWorkflow")
        expect_results(studio, True)
        change_tab(studio, "NextOpenedWorkflow")
        expect_results(studio, False)


def test_a_run_that_ends_before_it_is_acknowledged_shows_its_results(studio):
    """A wholly cached run often does."""
    planned_song(studio)
    with held_back_run(studio) as route:
        answer = route.fetch()
    route.fulfill(response=answer)
    expect_results(studio, True)


def test_a_run_queued_before_the_page_was_loaded_finds_its_workflow(studio):
    planned_song(studio)
    with held_back_run(studio) as route:
        request = route.request.post_data_json
        route.abort()
        studio.comfy.request("/prompt", request)  # so the page has never heard of this run
    expect_results(studio, True)


def test_a_job_opened_from_history_shows_its_results(studio):
    planned_song(studio)
    outputs = studio.queue()["outputs"]
    planned_song(studio)
    expect_results(studio, False)
    studio.page.evaluate("(outputs) => void (app.nodeOutputs = outputs)", outputs)
    expect_results(studio, True)
