/** @file Opening the pack's templates at a size that can be read. */

import { app } from "../../scripts/app.js";

const VIEW = "musiclayout_view"; // in a template's `extra`, until it has been opened once

/** ComfyUI ignores a template's own view and fits it to three quarters of the canvas, where its texts may be hidden. */
export function showTemplateView() {
  const { extra } = app.rootGraph;
  const view = extra?.[VIEW];
  if (!view) return;
  delete extra[VIEW];
  if (app.canvas.ds.scale > view.scale) return;
  Object.assign(app.canvas.ds, { scale: view.scale, offset: [...view.offset] });
  app.canvas.setDirty(true, true);
}
