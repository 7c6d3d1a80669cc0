/** @file The one place where the pack's widgets are registered. Every other script here only exports. */

import { app } from "../../scripts/app.js";
import { addBriefWidget, showBriefs } from "./brief.js";
import { element } from "./dom.js";
import { addTimelineWidget, connectTimeline, showIncoming } from "./editor/widget.js";
import { LOADERS, openDroppedFiles, refreshFileLists, setUpLoader } from "./files/loading.js";
import { showMissingFiles } from "./files/models.js";
import { addPlayer, downloadLinks, fillInPrefix } from "./files/saving.js";
import { foldAdvanced, spellOutAuto } from "./inputs.js";
import { showNotice } from "./notice.js";
import { followRuns, restoreOutputs } from "./runs.js";
import { connectLock } from "./takes/lock.js";
import { addTakesWidget, showTakes } from "./takes/widget.js";
import { makeTemplateReadable } from "./template_view.js";
import { connectTempo } from "./tempo.js";

const STYLE_SHEETS = [
  "controls.css",
  "notice.css",
  "timeline/timeline.css",
  "editor/editor.css",
  "editor/picture_tracks.css",
  "editor/text_view.css",
  "picture/monitor.css",
  "takes/takes.css",
];

const SET_UP = new Map([
  ["MusicLayoutEdit", connectTimeline],
  ["MusicLayoutSetTempo", connectTempo],
  ["MusicLayoutPreview", addTakesWidget],
  ["MusicLayoutLock", connectLock],
  ["MusicLayoutBrief", addBriefWidget],
  ["MusicLayoutLoadModel", showMissingFiles],
  ...Object.keys(LOADERS).map((type) => [type, setUpLoader]),
]);

const isOurs = (node) => node.comfyClass?.startsWith("MusicLayout");

function setUp(node) {
  if (!isOurs(node)) return;
  spellOutAuto(node);
  foldAdvanced(node);
  fillInPrefix(node);
  SET_UP.get(node.comfyClass)?.(node);
}

/** Let the wheel scroll a list that overflows, where ComfyUI would zoom until the list has been clicked. */
function keepWheel(event) {
  const list = event.target.closest?.(".ml-scrolls");
  if (list && list.scrollHeight > list.clientHeight + 1 && !event.ctrlKey) event.stopPropagation();
}

function showOutput(node, output, isNew, graph) {
  if (!isOurs(node)) return;
  const links = downloadLinks(output);
  showNotice(node, output.text, links);
  if (links.size && isNew) refreshFileLists();
  if (output.musiclayout_brief) showBriefs(node, output.musiclayout_brief);
  if (output.musiclayout_takes) showTakes(node, output.musiclayout_takes);
  if (output.musiclayout_incoming && isNew) showIncoming(node, output.musiclayout_incoming[0], graph);
}

app.registerExtension({
  name: "MusicLayout",

  init() {
    const links = STYLE_SHEETS.map((path) => ({ rel: "stylesheet", href: new URL(path, import.meta.url) }));
    document.head.append(...links.map((attributes) => element("link", attributes)));
    document.addEventListener("wheel", keepWheel, { capture: true });
    followRuns(showOutput);
    openDroppedFiles();
  },

  beforeRegisterNodeDef(_, definition) {
    if (["MusicLayoutSaveTake", "MusicLayoutExportAudio"].includes(definition.name)) addPlayer(definition);
  },

  getCustomWidgets: () => ({ MUSICLAYOUT_TIMELINE: addTimelineWidget }),

  nodeCreated: setUp,

  afterConfigureGraph: makeTemplateReadable,

  onNodeOutputsUpdated: restoreOutputs,
});
