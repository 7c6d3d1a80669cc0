/** @file Saying at once, on Load Music Model, which files of the chosen model are missing. */

import { element } from "../dom.js";
import { after } from "../host.js";
import { showNotice } from "../notice.js";
import { ask } from "../server.js";

function introduction(graph) {
  // ComfyUI runs nothing while a stock loader lacks a file, and those loaders cannot open what this node downloads.
  const feedsStockNodes = graph.nodes.some(({ comfyClass }) => comfyClass === "MusicLayoutNativeConditioning");
  return `These files are missing. ${feedsStockNodes ? "Fetch them:" : "Run downloads them, or you can fetch them:"}`;
}

export function showMissingFiles(node) {
  const choices = node.widgets.filter(({ name }) => ["model", "lm"].includes(name));
  const chosen = () => JSON.stringify(Object.fromEntries(choices.map(({ name, value }) => [name, value])));

  async function refresh() {
    const asked = chosen();
    const { files = [] } = await ask("missing", asked);
    if (asked !== chosen() || !node.graph) return;
    const lines = files.map(({ name, size, folder }) => `${name}, ${size}, into models/${folder}`);
    const link = (href) => element("a", { class: "ml-link", href, target: "_blank", rel: "noreferrer" }, "Download");
    const links = new Map(files.map(({ url }, at) => [lines[at], link(url)]));
    showNotice(node, lines.length ? [introduction(node.graph), ...lines] : [], links);
  }

  choices.forEach((widget) => after(widget, "callback", refresh));
  after(node, "refreshComboInNode", refresh); // the key R
  after(node, "onAdded", () => queueMicrotask(refresh)); // a workflow sets the values after it adds the node
}
