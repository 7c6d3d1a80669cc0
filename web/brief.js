/** @file The brief on its node, ready to be copied into a chat. */

import { button, element } from "./dom.js";
import { addPanel, after, growTo } from "./host.js";
import { ask } from "./server.js";

const MIN_HEIGHT = 130;
const FIRST_SIZE = [400, 400];

const receivers = new WeakMap();

export function addBriefWidget(node) {
  const box = element("textarea", { class: "ml-spacer ml-scrolls", readonly: "", "aria-label": "Brief" });
  const status = element("span", { class: "ml-faint", role: "status" });
  const words = node.widgets.filter(({ name }) => ["prompt", "lyrics"].includes(name));
  const isLinked = () => node.inputs.some((_, slot) => node.isInputConnected(slot));
  const typed = () => JSON.stringify(Object.fromEntries(words.map(({ name, value }) => [name, value])));

  async function followTyping() {
    box.placeholder = isLinked() ? "Run to get the brief for the linked words." : "";
    if (isLinked()) return;
    const asked = typed();
    const { text = "", error } = await ask("brief", asked);
    if (asked !== typed() || isLinked()) return;
    box.value = text;
    status.textContent = error ? "ComfyUI did not answer." : "";
  }

  async function copy() {
    await followTyping();
    box.select();
    // The newer clipboard interface is missing when ComfyUI is opened over a local network.
    if (box.value) status.textContent = document.execCommand("copy") ? "Copied." : "Press Ctrl+C.";
  }

  const top = element("div", { class: "ml-row" }, button("Copy the brief", "To paste into any chat", copy), status);
  const panel = element("div", { class: "ml-panel" }, top, box);
  addPanel(node, "musiclayout_brief", panel, { minHeight: () => MIN_HEIGHT, serialize: false });
  words.forEach((widget) => after(widget, "callback", followTyping));
  after(node, "onAdded", () => queueMicrotask(followTyping));
  after(node, "onConnectionsChange", (side) => {
    if (side !== window.LiteGraph.INPUT) return;
    box.value = "";
    queueMicrotask(followTyping);
  });
  receivers.set(node, (briefs) => isLinked() && (box.value = briefs.join("\n\n")));
  growTo(node, ...FIRST_SIZE);
}

/** Show a run's briefs, unless the words are typed on the node and so may be newer. */
export const showBriefs = (node, briefs) => receivers.get(node)?.(briefs);
