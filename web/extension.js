/** @file The one place where the pack's widgets are registered. Every other script here only exports. */

import { app } from "../../scripts/app.js";
import { element } from "./dom.js";
import { addTimelineWidget, connectTimeline, showIncoming } from "./editor/widget.js";
import { showNotice } from "./notice.js";
import { followRuns, restoreOutputs } from "./runs.js";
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

function showOutput(node, output, isNew, graph) {
  if (!node.comfyClass?.startsWith("MusicLayout")) return;
  showNotice(node, output.text);
  if (output.musiclayout_takes) showTakes(node, output.musiclayout_takes);
  if (output.musiclayout_incoming && isNew) showIncoming(node, output.musiclayout_incoming[0], graph);
}

app.registerExtension({
  name: "MusicLayout",

  init() {
    const links = STYLE_SHEETS.map((path) => ({ rel: "stylesheet", href: new URL(path, import.meta.url) }));
    document.head.append(...links.map((attributes) => element("link", attributes)));
    followRuns(showOutput);
  },

  getCustomWidgets: () => ({ MUSICLAYOUT_TIMELINE: addTimelineWidget }),

  nodeCreated: (node) => SET_UP.get(node.comfyClass)?.(node),

  onNodeOutputsUpdated: restoreOutputs,
});
