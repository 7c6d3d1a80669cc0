/** @file Making ComfyUI's Run wait for edits that the server has yet to read, such as a typed time. */

import { app } from "../../../scripts/app.js";
import { showFailure } from "../host.js";

const pending = new Set();
let isInstalled = false;

function install() {
  const { queuePrompt } = app;
  app.queuePrompt = async function (...values) {
    const refusal = pending.size && (await Promise.all(pending)).find(Boolean);
    if (!refusal) return queuePrompt.apply(this, values);
    showFailure("The workflow was not queued", refusal.message);
    return false;
  };
  isInstalled = true;
}

/** @param {Promise<?import("../server.js").Problem>} edit If it gives a problem, a Run that waited for it is off. */
export function delayQueueing(edit) {
  if (!isInstalled) install();
  pending.add(edit);
  edit.finally(() => pending.delete(edit));
}
