/** @file The routes of nodes/routes.py. All that the page knows of a layout's rules comes from them. */

import { api } from "../../scripts/api.js";

/**
 * @typedef {{id: string, start: number, end: number, label: string, roles: string[], family?: string}} Section
 * @typedef {{sections: Section[], bpm?: number, clip?: string, cuts?: number[]}} Layout As docs/layout.md has it.
 * @typedef {{fps: number, first_frame: number, is_drop_frame: boolean}} Timebase
 * @typedef {{bar_s: number, beat_s: number}} Grid
 * @typedef {{message: string, section?: ?string, position?: ?[number, number]}} Problem
 * @typedef {{layout: Layout, derived: Array<[string, Object]>, grid: ?Grid, timebase: ?Timebase}} Reading
 */

let vocabulary;

async function answerOf(path, options) {
  const response = await api.fetchApi(`/musiclayout/${path}`, options);
  if (!response.ok) throw new Error(`${response.status} ${response.statusText}`);
  return response.json();
}

/** The accepted words of each field, and the limits. */
export function fetchVocabulary() {
  vocabulary ??= answerOf("vocabulary").catch((error) => {
    vocabulary = undefined;
    throw error;
  });
  return vocabulary;
}

/**
 * Ask a question about a layout's text. The answer is the route's own, or `{error: Problem}`.
 * @param {"read"|"time"|"split"|"fit"|"steady"|"convert"|"keep"|"film"} question
 */
export async function ask(question, text, value = "") {
  try {
    return await answerOf(`${question}?${new URLSearchParams({ value })}`, { method: "POST", body: text });
  } catch (error) {
    return { error: { message: `ComfyUI did not answer, so the layout is unchecked (${error.message}).` } };
  }
}
