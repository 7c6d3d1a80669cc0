/** @file The nodes that save a file, and links that download one. */

import { api } from "../../../scripts/api.js";
import { app } from "../../../scripts/app.js";
import { element } from "../dom.js";

/** Fill in %date:yyyy-MM-dd% and %Node title.seed%, which ComfyUI does for its own nodes only. */
export function fillInPrefix(node) {
  const prefix = node.widgets?.find((widget) => widget.name === "filename_prefix");
  if (prefix) prefix.serializeValue = () => window.comfyAPI.utils.applyTextReplacements(app, prefix.value);
}

/** ComfyUI expects its player on any node with `audio` in its output. If one lacks it, no later player is restored. */
export function addPlayer(definition) {
  definition.input.optional = { ...definition.input.optional, audioUI: ["AUDIO_UI", {}] };
}

/** @param {{filename: string, subfolder: string, type: string}} file */
export function downloadLink({ filename, subfolder, type }) {
  const href = api.apiURL(`/view?${new URLSearchParams({ filename, subfolder, type })}`);
  return element("a", { class: "ml-link", href, download: filename }, "Download");
}

/** @returns {Map<string, Element>} For a notice: by the name of each file that a node's output holds. */
export function downloadLinks(output) {
  return new Map((output.audio ?? output.files ?? []).map((file) => [file.filename, downloadLink(file)]));
}
