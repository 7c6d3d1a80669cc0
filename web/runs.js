/**
 * @file Handing each run's results to the workflow that queued it.
 *
 * `onExecuted` will not do. Older frontends call it on whichever tab is open, and newer ones skip it for a tab that is
 * not, and for a run that ends before the server has acknowledged it.
 */

import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { findNode } from "./host.js";

/**
 * @typedef {Object} Tab
 * @property {?Object} workflow ComfyUI's. Null if that is unknown, as for a run from before the page was loaded.
 * @property {string} graphId Two tabs can share it, and one tab gets another when its graph is replaced.
 * @property {Map<string, {output: Object, isNew: boolean, graph?: Object}>} results The last of each node, by its id
 *   in the run. `graph` is the API graph that was queued.
 */

/** @type {Tab[]} */
const tabs = [];
/** @type {Map<string, {tab: Tab, graph?: Object}>} By prompt id. */
const runs = new Map();
let acknowledged = Promise.resolve();
let handled = Promise.resolve();
let show;

function tabOf(workflow, graphId) {
  const known = tabs.find((tab) => tab.workflow === workflow && tab.graphId === graphId);
  if (!known) tabs.push({ workflow, graphId, results: new Map() });
  return known ?? tabs.at(-1);
}

const openTab = () => tabOf(app.extensionManager.workflow.activeWorkflow, app.rootGraph.id);

async function runOf(promptId) {
  if (!runs.has(promptId)) await acknowledged;
  if (!runs.has(promptId)) {
    const job = await api.fetchApi(`/jobs/${encodeURIComponent(promptId)}`).then((response) => response.json());
    runs.set(promptId, { tab: tabOf(null, job.workflow_id) });
  }
  return runs.get(promptId);
}

/** Show those of the open tab's results that are new, or `all`. */
function showResults(all) {
  const tab = openTab();
  const { results: unclaimed } = tabOf(null, tab.graphId);
  unclaimed.forEach((result, id) => tab.results.set(id, result));
  unclaimed.clear();
  for (const [id, result] of tab.results) {
    const { output, isNew, graph } = result;
    const node = findNode(id);
    result.isNew = false;
    if (node && (all || isNew)) show(node, output, isNew, graph);
  }
}

/** Let `change` work on the results of a run's tab, in the order in which the server's messages came. */
function record(promptId, change) {
  const work = async () => {
    const { tab, graph } = await runOf(promptId);
    change(tab.results, graph);
    showResults(false);
  };
  handled = handled.then(work).catch(console.warn);
}

/**
 * @param {(node: Object, output: Object, isNew: boolean, graph?: Object) => void} showOutput Is called for every node
 *   that has run. `isNew` is false when an output is shown again, because ComfyUI has built the nodes anew.
 */
export function followRuns(showOutput) {
  show = showOutput;
  const { queuePrompt } = api;
  api.queuePrompt = function (number, prompt, ...others) {
    const { workflow, graphId } = openTab();
    const isOpening = workflow?.activeState?.id !== graphId; // a file's graph is there a moment before its tab
    const run = { tab: tabOf(isOpening ? null : workflow, graphId), graph: prompt.output };
    const answer = queuePrompt.call(this, number, prompt, ...others);
    acknowledged = Promise.allSettled([acknowledged, answer.then(({ prompt_id }) => runs.set(prompt_id, run))]);
    return answer;
  };

  let running;
  api.addEventListener("execution_start", ({ detail }) => (running = detail.prompt_id));
  // A node that has nothing to say sends nothing, so its last notice goes when it starts.
  api.addEventListener("executing", ({ detail: id }) => {
    if (!id || !running) return;
    record(running, (results) => {
      const { output } = results.get(id) ?? {};
      if (output?.text) results.set(id, { output: { ...output, text: [] }, isNew: true });
    });
  });
  for (const type of ["executed", "musiclayout_failed"]) {
    api.addEventListener(type, ({ detail }) => {
      const id = String(detail.display_node ?? detail.node);
      // ComfyUI may file another tab's output under this one, which `restoreOutputs` must not then take for its own.
      const { results: open } = openTab();
      if (!open.has(id)) open.set(id, { output: {}, isNew: false });
      record(detail.prompt_id, (results, graph) =>
        results.set(id, { output: detail.output ?? {}, isNew: true, graph }),
      );
    });
  }
}

/** ComfyUI hands back its `outputs` after a change of tab or its own undo, and those of a job opened from history. */
export function restoreOutputs(outputs) {
  const { results } = openTab();
  const known = new Set([...results.keys()].map(findNode));
  for (const [id, output] of Object.entries(outputs ?? {})) {
    const node = findNode(id);
    if (output && node && !known.has(node)) results.set(id, { output, isNew: true });
  }
  showResults(true);
}
