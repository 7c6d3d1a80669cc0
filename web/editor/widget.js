/** @file The editor on its node: the widget's value, the `hold` switch, and layouts that arrive from upstream. */

import { button, element } from "../dom.js";
import { addPanel, after, growTo, noteChange } from "../host.js";
import { editorPanel } from "./panel.js";
import { Session } from "./session.js";
import { Store } from "./store.js";

const MIN_HEIGHT = 440;
const FIRST_SIZE = [900, 720];
// Properties of the node, saved with the workflow. Neither is ever sent to the server.
const LAST_INPUT = "musiclayout_last_input";
const EDIT_SET_ASIDE = "musiclayout_edit_set_aside";
const RUNNING_MODE = 0;

const editors = new WeakMap();

/** The constructor of the widget type. */
export function addTimelineWidget(node, name, [, options]) {
  const store = new Store();
  const banner = element("div", { class: "ml-banner" });
  const widget = addPanel(node, name, editorPanel(new Session(store), banner), {
    minHeight: () => MIN_HEIGHT,
    socketless: true,
    getValue: () => store.text,
    setValue: (text) => store.load(typeof text === "string" ? text : JSON.stringify(text ?? "")),
  });
  store.load(options.default);
  editors.set(node, { store, banner, widget });
  return { widget };
}

/** Tie the editor to the rest of its node, once that is built. */
export function connectTimeline(node) {
  const { store, banner, widget } = editors.get(node);
  const hold = node.widgets.find(({ name }) => name === "hold");
  const connected = () => node.inputs.filter((input) => ["layout", "text"].includes(input.name) && input.link !== null);
  const kept = (property) => (typeof node.properties[property] === "string" ? node.properties[property] : null);

  function follow() {
    if (store.text !== kept(LAST_INPUT)) node.properties[EDIT_SET_ASIDE] = store.text;
    store.setText((connected().length && kept(LAST_INPUT)) || store.text, { held: false, heldOnUndo: true });
  }

  const held = [
    element("span", {}, "Holding your edit; the input is ignored."),
    button("Back to the plan", "Follow the input again. Your edit is set aside, not lost.", follow),
  ];
  const following = element("span");
  const restore = button("Restore my edit", "Hold the edit that was set aside", () =>
    store.setText(kept(EDIT_SET_ASIDE)),
  );

  function refreshBanner() {
    const hasEdit = ![null, store.text].includes(kept(EDIT_SET_ASIDE));
    const parts = store.held ? held : hasEdit ? [following, restore] : [following];
    following.textContent = kept(LAST_INPUT) === store.text ? "Following the input." : "Run to fetch the input.";
    banner.hidden = !connected().length;
    banner.dataset.held = store.held;
    if (banner.lastChild !== parts.at(-1)) banner.replaceChildren(...parts);
  }

  function readHold() {
    store.held = Boolean(hold.value);
    refreshBanner();
  }

  store.addEventListener("change", refreshBanner);
  store.addEventListener("edit", () => {
    hold.value = store.held;
    widget.value = store.text; // newer frontends keep a copy, which they update here
    node.setDirtyCanvas(true);
    noteChange();
  });
  after(hold, "callback", () => (store.held && !hold.value ? follow() : readHold()));
  after(node, "onConfigure", readHold);
  after(node, "onConnectionsChange", () => queueMicrotask(refreshBanner));

  editors.get(node).receive = (text) => {
    if (!connected().length) return;
    node.properties[LAST_INPUT] = text;
    // A run that was queued before the first edit must not replace it.
    if (!hold.value) store.setText(text, { held: false, heldOnUndo: true });
    readHold();
  };

  // While the input is followed the text is unused, but a new one would make ComfyUI run everything downstream again.
  widget.serializeValue = () => {
    const sources = connected().map((input) => node.getInputNode(node.inputs.indexOf(input)));
    const isFed = sources.some((source) => source?.mode === RUNNING_MODE && !source.isVirtualNode);
    return isFed && !hold.value ? "" : store.text;
  };

  growTo(node, ...FIRST_SIZE);
  refreshBanner();
}

/** Take the layout that a run has brought to the node's input. */
export function showIncoming(node, text) {
  editors.get(node)?.receive(text);
}
