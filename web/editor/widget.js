/** @file The editor on its node: the widget's value, the `hold` switch, and layouts that arrive from upstream. */

import { api } from "../../../scripts/api.js";
import { addPanel, after, growTo, noteChange } from "../host.js";
import { lockLine } from "../takes/lock.js";
import { Audition } from "./audition.js";
import { promptsFor } from "./graph_prompts.js";
import { editorPanel } from "./panel.js";
import { Session } from "./session.js";
import { Source } from "./source.js";
import { sourceRow } from "./source_row.js";
import { Store } from "./store.js";

const MIN_HEIGHT = 490;
const FIRST_SIZE = [900, 720];

const editors = new WeakMap();

/** The constructor of the widget type. */
export function addTimelineWidget(node, name, [, options]) {
  const store = new Store();
  const session = new Session(node, store, new Audition(node, store), options.default);
  const source = new Source(node, store);
  const row = sourceRow(session, source);
  const widget = addPanel(node, name, editorPanel(session, lockLine(node), row.element), {
    minHeight: () => MIN_HEIGHT,
    socketless: true,
    getValue: () => store.value,
    setValue: (value) => store.load(typeof value === "string" ? value : JSON.stringify(value ?? "")),
  });
  store.load(options.default);
  editors.set(node, { store, session, source, row, widget });
  return { widget };
}

/** Tie the editor to the rest of its node, once that is built. */
export function connectTimeline(node) {
  const { store, session, source, row, widget } = editors.get(node);
  widget.serializeValue = () => source.queuedValue;
  store.addEventListener("change", row.refresh);
  store.addEventListener("edit", () => {
    source.writeHold();
    widget.value = store.value; // newer frontends keep a copy, which they update here
    node.setDirtyCanvas(true);
    noteChange();
  });
  after(source.hold, "callback", () => source.readHold());
  after(node, "onConfigure", () => {
    store.held = Boolean(source.hold.value);
    store.announce();
  });
  after(node, "onConnectionsChange", () => queueMicrotask(row.refresh));
  // Nothing tells a node in a subgraph that its promoted switch was turned, so it looks when it comes into view.
  new IntersectionObserver((changes) => changes.at(-1).isIntersecting && source.readHold()).observe(widget.element);

  const recheck = () => store.check();
  api.addEventListener("reconnected", recheck);
  after(node, "onRemoved", () => api.removeEventListener("reconnected", recheck));
  session.picture.keepFresh(node);

  growTo(node, ...FIRST_SIZE);
  row.refresh();
}

/** Take what a run of the API graph `graph` has brought to the node's input. */
export function showIncoming(node, incoming, graph) {
  editors.get(node)?.source.receive(incoming, promptsFor(graph, node).prompts);
}
