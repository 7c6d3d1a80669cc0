/** @file Locking a take: the Lock Take node that keeps it, and the line that says so in the editor and the preview. */

import { button, element, icon } from "../dom.js";
import { after, noteChange } from "../host.js";

const LOCK = "MusicLayoutLock";
const PADLOCK = "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5";
const GAP = 60;

/** For an editor or a preview, the way to refresh its line. */
const lines = new WeakMap();

const fileOf = (lock) => lock.widgets.find(({ name }) => name === "locked");
const linkInto = (node, name) => node.graph?.getLink(node.inputs.find((input) => input.name === name)?.link);

/** The node and all that feed it through inputs of these names, the nearest first. */
function upstream(node, ...names) {
  const found = new Set([node]);
  for (const each of found) {
    const sources = names.map((name) => each.graph?.getNodeById(linkInto(each, name)?.origin_id));
    sources.filter(Boolean).forEach((source) => found.add(source));
  }
  return [...found];
}

/** The Lock Take node that a preview's takes come through. One before a redo holds the take that was redone. */
const lockBefore = (preview) => upstream(preview, "takes").find((node) => node.comfyClass === LOCK);

/** The Lock Take nodes that an editor's layout goes to. */
const locksAfter = (editor) =>
  (editor.graph?.nodes ?? []).filter((node) => node.comfyClass === LOCK && upstream(node, "layout").includes(editor));

const heldBy = (node) => [lockBefore(node), ...locksAfter(node)].filter((lock) => lock && fileOf(lock).value);

/** Whether a run gives an edit of a locked take, for this editor or preview. */
export const isLocked = (node) => heldBy(node).length > 0;

function setFile(lock, name) {
  fileOf(lock).value = name;
  fileOf(lock).callback(name);
  lock.setDirtyCanvas(true, true);
  noteChange();
}

/** Below `neighbour`, as near as no other node is in the way. */
function placeBelow(node, neighbour) {
  const isInTheWay = ({ pos: [x, y], size: [width, height] }) =>
    x < node.pos[0] + node.size[0] &&
    node.pos[0] < x + width &&
    y < node.pos[1] + node.size[1] + GAP &&
    node.pos[1] < y + height + GAP;
  node.pos = [...neighbour.pos];
  for (let other = neighbour; other; other = neighbour.graph.nodes.find(isInTheWay)) {
    node.pos = [node.pos[0], other.pos[1] + other.size[1] + GAP + 1];
  }
}

/** The links that a new Lock Take node needs. Null unless the preview's takes are made straight from a timeline. */
function linksToLock(preview) {
  const makers = upstream(preview, "takes", "codes");
  const sourceOf = (link) => link && preview.graph.getNodeById(link.origin_id);
  const [takes, model, layout] = ["takes", "model", "layout"].map((name) =>
    makers.map((node) => linkInto(node, name)).find(sourceOf),
  );
  const isEdited = layout && upstream(sourceOf(layout), "layout").some((node) => node.comfyClass === "MusicLayoutEdit");
  return takes && model && isEdited ? { takes, model, layout } : null;
}

export const canLock = (preview) => Boolean(lockBefore(preview) ?? linksToLock(preview));

/** Put a Lock Take node after the source of the preview's takes, so that all that used them uses the locked one. */
function insertLock(preview) {
  const { graph } = preview;
  const links = linksToLock(preview);
  if (!links) throw new Error("These takes no longer come from a timeline.");
  const source = graph.getNodeById(links.takes.origin_id);
  const lock = window.LiteGraph.createNode(LOCK);
  lock.setSize(lock.computeSize());
  placeBelow(lock, source);
  graph.add(lock);
  for (const link of [...graph.links.values()].filter(({ origin_id: id }) => id === source.id)) {
    const slot = lock.outputs.findIndex(({ type }) => type === source.outputs[link.origin_slot].type);
    if (slot >= 0) lock.connect(slot, graph.getNodeById(link.target_id), link.target_slot);
  }
  for (const [name, link] of Object.entries(links)) {
    graph.getNodeById(link.origin_id).connect(link.origin_slot, lock, name);
  }
  return lock;
}

/** @param {string} name The take's file, as a node that loads one names it. */
export function lockTake(preview, name) {
  setFile(lockBefore(preview) ?? insertLock(preview), name);
}

/** The line that an editor or a preview shows while its take is locked. */
export function lockLine(node) {
  const text = element("span", {}, "Take locked: a run keeps its music, and changes only what you edit.");
  const unlock = button("Unlock", "Let the next run make new music. The locked take stays in its file.", () =>
    heldBy(node).forEach((lock) => setFile(lock, "")),
  );
  const line = element("div", { class: "ml-lock", hidden: "" }, icon(PADLOCK), text, unlock);
  lines.set(node, () => {
    line.hidden = !isLocked(node);
    text.title = heldBy(node)
      .map((lock) => fileOf(lock).value)
      .join("\n");
  });
  return line;
}

/** Keep those lines true as a Lock Take node is filled in, connected or removed. */
export function connectLock(lock) {
  const refresh = () => {
    const { graph } = lock;
    setTimeout(() => graph?.nodes.forEach((node) => lines.get(node)?.()));
  };
  after(fileOf(lock), "callback", refresh);
  for (const hook of ["onConfigure", "onConnectionsChange", "onRemoved"]) after(lock, hook, refresh);
}
