/** @file The one place where the pack's widgets are registered. Every other script here only exports. */

import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { element } from "./dom.js";
import { addTimelineWidget, connectTimeline } from "./editor/widget.js";
import { after, findNode } from "./host.js";
import { showNotice } from "./notice.js";
import { addTakesWidget, showTakes } from "./takes/widget.js";
import { addUploadButton } from "./upload.js";

const STYLE_SHEETS = ["controls.css", "timeline/timeline.css", "editor/editor.css", "takes/takes.css"];

const SET_UP = new Map([
  ["MusicLayoutEdit", connectTimeline],
  ["MusicLayoutPreview", addTakesWidget],
  ["MusicLayoutLoadLayout", (node) => addUploadButton(node, [".json", ".txt"])],
  ["MusicLayoutLoadTake", (node) => addUploadButton(node, [".wav", ".flac"])],
  ["MusicLayoutExtract", (node) => addUploadButton(node, [".mid", ".midi", ".kar", ".rmi"])],
]);

const isOurs = (node) => node?.comfyClass?.startsWith("MusicLayout");

function showOutput(node, output) {
  showNotice(node, output?.text);
  if (output?.musiclayout_takes) showTakes(node, output.musiclayout_takes);
}

app.registerExtension({
  name: "MusicLayout",

  init() {
    const links = STYLE_SHEETS.map((path) => ({ rel: "stylesheet", href: new URL(path, import.meta.url) }));
    document.head.append(...links.map((attributes) => element("link", attributes)));
    // A run that has nothing to say sends nothing, so the last run's notice goes when the node starts.
    api.addEventListener("executing", ({ detail }) => {
      const node = findNode(detail);
      if (isOurs(node)) showNotice(node, []);
    });
    api.addEventListener("musiclayout_incoming", ({ detail }) => {
      const node = findNode(detail.node);
      if (isOurs(node)) node.onExecuted({ musiclayout_incoming: [detail.text] });
    });
  },

  getCustomWidgets: () => ({ MUSICLAYOUT_TIMELINE: addTimelineWidget }),

  nodeCreated(node) {
    if (!isOurs(node)) return;
    SET_UP.get(node.comfyClass)?.(node);
    after(node, "onExecuted", (output) => showOutput(node, output));
  },

  // ComfyUI builds the nodes anew after its own undo and on a change of tab, then hands back their outputs.
  onNodeOutputsUpdated(outputs) {
    for (const [id, output] of Object.entries(outputs ?? {})) {
      const node = findNode(id);
      if (isOurs(node)) showOutput(node, output);
    }
  },
});
