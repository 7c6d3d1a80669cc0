/** @file The editor's one value, the layout's text, with its history and what the server reads in it. */

import { ask, fetchVocabulary } from "../server.js";
import { durationOf } from "../timeline/time.js";
import { closeSeams } from "./arrange.js";

const HISTORY_LENGTH = 200;

/** JSON with a line for each section. */
function written({ sections, ...header }) {
  const spaced = (value) =>
    JSON.stringify(value, null, 1)
      .replace(/(?<=[[{])\n *|\n *(?=[\]}])/g, "")
      .replace(/\n */g, " ");
  const opening = spaced({ ...header, sections: [] }).slice(0, -2);
  return `${opening}\n${sections.map((section) => `  ${spaced(section)}`).join(",\n")}\n]}\n`;
}

/** The text as it stands, if it has the shape that `written` gives: so an invalid layout can still be drawn. */
function drawable(text, limits) {
  const isTime = (value) => typeof value === "number" && value >= 0 && value <= 2 * limits.max_duration_s;
  const isText = (value) => typeof value === "string";
  const isSection = ({ start, end, roles, id, label, ...others }) =>
    [start, end].every(isTime) && [id, label, ...roles, ...Object.values(others)].every(isText) && Array.isArray(roles);
  try {
    const layout = JSON.parse(text);
    const { sections, ...header } = layout;
    const isSmall = sections.length <= 2 * limits.max_sections && sections.every(({ roles }) => roles.length < 100);
    const isFlat = Object.values(header).every((value) => typeof value !== "object");
    return isSmall && isFlat && sections.every(isSection) && durationOf(layout) > 0 ? layout : null;
  } catch {
    return null;
  }
}

/** Sends "change" whenever there is something new to draw, and "edit" when the text or `held` was changed here. */
export class Store extends EventTarget {
  text = "";
  /** Whether the text is to be used in place of the node's input. */
  held = false;
  vocabulary = null;
  /** @type {?import("../server.js").Layout} */
  layout = null;
  /** By section id: its colour, and the value of each field that may be left unwritten. */
  derived = new Map();
  /** @type {?import("../server.js").Grid} */
  grid = null;
  /** @type {?import("../server.js").Problem} */
  problem = null;
  checking = false;

  #history = { undo: [], redo: [] };
  #gesture = null;

  can(direction) {
    return this.#history[direction].length > 0;
  }

  /** Take a text from outside, such as a saved workflow's. */
  load(text) {
    if (text !== this.text || !this.vocabulary) this.#show(text);
  }

  /**
   * Replace the text, as one step that can be undone.
   * @param {Object} [options]
   * @param {*} [options.gesture] Edits in a row with the same gesture, such as typing or one drag, are one step.
   * @param {boolean} [options.held] An edit by hand holds.
   * @param {boolean} [options.heldOnUndo]
   */
  setText(text, { gesture = null, held = true, heldOnUndo = this.held } = {}) {
    if (text === this.text && held === this.held) return;
    if (gesture === null || gesture !== this.#gesture) {
      this.#history.undo = [...this.#history.undo.slice(1 - HISTORY_LENGTH), { text: this.text, held: heldOnUndo }];
    }
    this.#history.redo = [];
    this.#gesture = gesture;
    this.#restore({ text, held });
  }

  /** Let `change` work on a copy of the layout, or of `from`, and keep the result if it differs. */
  edit(change, { gesture = null, from = this.layout } = {}) {
    if (!from) return;
    const layout = structuredClone(from);
    change(layout);
    if (written(layout) === written(this.layout)) return;
    closeSeams(layout.sections);
    this.setText(written(layout), { gesture });
  }

  /** @param {"undo"|"redo"} direction */
  step(direction) {
    if (!this.can(direction)) return;
    this.#history[direction === "undo" ? "redo" : "undo"].push({ text: this.text, held: this.held });
    this.#gesture = null;
    this.#restore(this.#history[direction].pop());
  }

  /** Ask the server about the text. Null if it refuses, which is then shown, or if the text has changed meanwhile. */
  async ask(question, value) {
    const { text } = this;
    const answer = await ask(question, text, value);
    if (text !== this.text) return null;
    if (answer.error) this.complain(answer.error);
    return answer.error ? null : answer;
  }

  /** Show a problem until the next edit. */
  complain(problem) {
    this.problem = problem;
    this.announce();
  }

  announce() {
    this.dispatchEvent(new Event("change"));
  }

  #restore({ text, held }) {
    this.held = held;
    this.#show(text);
    this.dispatchEvent(new Event("edit"));
  }

  #show(text) {
    this.text = text;
    this.layout = this.vocabulary && drawable(text, this.vocabulary);
    if (!this.checking) this.#check();
    this.announce();
  }

  /** One question at a time, so that a drag or fast typing does not queue up hundreds. */
  async #check() {
    this.checking = true;
    let text, answer;
    do {
      this.vocabulary ??= await fetchVocabulary().catch(() => null);
      text = this.text;
      answer = await ask("read", text);
    } while (text !== this.text);
    this.checking = false;
    this.problem = answer.error ?? null;
    this.layout = this.vocabulary && (answer.layout ?? drawable(text, this.vocabulary));
    if (!answer.error) Object.assign(this, { derived: new Map(answer.derived), grid: answer.grid });
    this.announce();
  }
}
