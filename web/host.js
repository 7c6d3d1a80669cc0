/** @file What the widgets need of ComfyUI's page. */

import { app } from "../../scripts/app.js";
import { element } from "./dom.js";

const SETTLE_MS = 200;
let settling;

/** Run `listener` after whatever `target[hook]` already does. */
export function after(target, hook, listener) {
  const earlier = target[hook];
  target[hook] = function (...values) {
    const result = earlier?.apply(this, values);
    listener(...values);
    return result;
  };
}

/** The node with an id such as "7", or "3:7" inside a subgraph, which its node's id or its own may name. */
export function findNode(id) {
  const path = String(id).split(":");
  const own = path.pop();
  const inner = (graph, step) => app.rootGraph.subgraphs.get(step) ?? graph?.getNodeById(step)?.subgraph;
  return path.reduce(inner, app.rootGraph)?.getNodeById(own);
}

/** Have ComfyUI note a change to the workflow, so that a reload keeps it. It only watches the mouse by itself. */
export function noteChange() {
  clearTimeout(settling);
  settling = setTimeout(() => {
    app.canvas.emitBeforeChange();
    app.canvas.emitAfterChange();
  }, SETTLE_MS);
}

/** Keep a key press from ComfyUI, whose Delete removes the node and whose Ctrl+Z reloads the graph. */
export function claimKey(event) {
  event.preventDefault();
  event.stopPropagation();
  // Its undo has seen the event before any widget can, but reads the key only in the next frame.
  Object.defineProperties(event, { key: { value: "Unidentified" }, code: { value: "Unidentified" } });
}

/**
 * Put `content` on a node, filling the height that the node gives it.
 * @param {{minHeight: () => number}} options Any others are those of `addDOMWidget`.
 */
export function addPanel(node, name, content, { minHeight, ...options }) {
  const frame = element("div", { class: "ml-frame", "data-capture-wheel": "true" }, content);
  frame.addEventListener("wheel", (event) => {
    if (event.defaultPrevented || (frame.contains(document.activeElement) && !event.ctrlKey)) return;
    event.preventDefault();
    app.canvas.processMouseWheel(event);
  });
  const margin = 8;
  const getMinHeight = () => minHeight() + 2 * margin;
  // The properties panel cannot show an element, and in trying would give this one its own width.
  const shown = { hideOnZoom: false, hideInPanel: true };
  const widget = node.addDOMWidget(name, "musiclayout", frame, { ...shown, margin, getMinHeight, ...options });
  frame.style.minHeight = `${minHeight()}px`;
  if (options.serialize === false) widget.serialize = false; // the option covers the prompt; this, the workflow file
  return widget;
}

/** Make a node at least this large, and large enough for its widgets. */
export function growTo(node, width, height) {
  node.setSize([Math.max(node.size[0], width), Math.max(node.size[1], node.computeSize()[1], height)]);
  node.setDirtyCanvas(true, true);
}

export function showFailure(summary, detail) {
  app.extensionManager.toast.add({ severity: "error", summary, detail, life: 8000 });
}
