/** @file Opening the pack's templates so that they can be read. */

import { app } from "../../scripts/app.js";
import { element } from "./dom.js";

const VIEW = "musiclayout_view"; // in a template's `extra`, until it has been opened once
const FONT = "musiclayout_font_px"; // a property of a node
const FONT_VARIABLE = "--comfy-textarea-font-size";
const MIN_SCALE = 0.58; // just above that at which ComfyUI hides texts

const fontRules = element("style");

export function makeTemplateReadable() {
  showOwnView();
  enlargeTexts();
}

/** ComfyUI ignores a template's own view and fits it to three quarters of the canvas, where its texts may be hidden. */
function showOwnView() {
  const { extra } = app.rootGraph;
  const view = extra?.[VIEW];
  if (!view) return;
  delete extra[VIEW];
  const scale = Math.max(MIN_SCALE, view.scale * Math.min(1, window.innerWidth / view.screen_width));
  if (app.canvas.ds.scale > scale) return;
  Object.assign(app.canvas.ds, { scale, offset: [...view.offset] });
  app.canvas.setDirty(true, true);
}

/** ComfyUI's notes and text boxes have a font of 10 px, which is under 7 px when a whole template is in view. */
function enlargeTexts() {
  const rules = app.rootGraph.nodes.flatMap((node) => {
    const size = Number(node.properties?.[FONT]);
    if (!size) return [];
    node.widgets?.forEach((widget) => widget.element?.style.setProperty(FONT_VARIABLE, `${size}px`));
    return `.lg-node[data-node-id="${CSS.escape(node.id)}"] { ${FONT_VARIABLE}: ${size}px; }`; // for Nodes 2.0
  });
  fontRules.textContent = rules.join("\n");
  document.head.append(fontRules);
}
