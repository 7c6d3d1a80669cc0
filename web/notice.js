/** @file A node's notices and reports, as read-only text at its foot. */

import { element } from "./dom.js";
import { addPanel, growTo } from "./host.js";

const NAME = "musiclayout_notice";
const LINE_HEIGHT = 17;
const ROW_GAP = 4;
const CHARACTER_WIDTH = 6.5;
const MAX_LINES = 18;

/**
 * @param {string[]} [texts] With none, the notice is removed. A list run repeats its texts; each is shown once.
 * @param {Map<string, Element>} [links] Each follows the line that ends in its key.
 */
export function showNotice(node, texts = [], links = new Map()) {
  const lines = [...new Set(texts)].filter(Boolean).flatMap((text) => text.split("\n"));
  const earlier = node.widgets?.find((widget) => widget.name === NAME);
  if (!lines.length) return earlier && node.removeWidget(earlier);

  const rows = lines.map((line) => {
    const [, link] = [...links].find(([ending]) => line.endsWith(ending)) ?? [];
    return element("div", {}, line, link && " ", link);
  });
  const columns = (node.size[0] - 50) / CHARACTER_WIDTH;
  const wrapped = rows.reduce((sum, row) => sum + Math.ceil(row.textContent.length / columns), 0);
  const widget = earlier ?? addNoticeWidget(node);
  widget.element.firstChild.replaceChildren(...rows);
  widget.element.style.minHeight = `${Math.min(wrapped, MAX_LINES) * LINE_HEIGHT + rows.length * ROW_GAP + 10}px`;
  growTo(node, 0, 0);
}

function addNoticeWidget(node) {
  const box = element("div", { class: "ml-panel ml-notice ml-scrolls", role: "status", tabindex: 0 });
  const minHeight = () => parseFloat(box.parentElement.style.minHeight) || 0;
  const widget = addPanel(node, NAME, box, {
    minHeight,
    getMaxHeight: () => widget.options.getMinHeight(),
    serialize: false,
  });
  return widget;
}
