/** @file A node's notices and reports, as read-only text at its foot. */

import { element } from "./dom.js";
import { addPanel, growTo } from "./host.js";

const NAME = "musiclayout_notice";
const LINE_HEIGHT = 17;
const CHARACTER_WIDTH = 6.5;
const MAX_LINES = 12;

/** @param {string[]} [texts] With none, the notice is removed. A list run repeats its texts; each is shown once. */
export function showNotice(node, texts = []) {
  const text = [...new Set(texts)].filter(Boolean).join("\n");
  const earlier = node.widgets?.find((widget) => widget.name === NAME);
  if (!text) return earlier && node.removeWidget(earlier);

  const columns = (node.size[0] - 40) / CHARACTER_WIDTH;
  const lines = text.split("\n").reduce((sum, line) => sum + Math.max(1, Math.ceil(line.length / columns)), 0);
  const height = Math.min(lines, MAX_LINES) * LINE_HEIGHT + 14;
  const widget = earlier ?? addNoticeWidget(node);
  widget.element.firstChild.textContent = text;
  widget.element.style.minHeight = `${height}px`;
  growTo(node, 0, 0);
}

function addNoticeWidget(node) {
  const box = element("div", { class: "ml-panel ml-notice", role: "status", tabindex: 0 });
  const minHeight = () => parseFloat(box.parentElement.style.minHeight) || 0;
  return addPanel(node, NAME, box, { minHeight, serialize: false });
}
