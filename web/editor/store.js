/** @file The editor's one value, a layout's text or a list of them, with its history and what the server reads in it. */

import { ask, fetchVocabulary } from "../server.js";
import { durationOf } from "../timeline/time.js";
import { keepStingAtEnd } from "./accents.js";
import { closeSeams } from "./arrange.js";
import { entriesOf, textOf, withEdit } from "./list.js";
import { delayQueueing } from "./queueing.js";

const HISTORY_LENGTH = 200;
const VERSION_2_FIELDS = ["clip", "fps", "hits", "sting"]; // of those that can be added here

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
  const isMarker = (each) => isTime(each) || (isTime(each.time) && isText(each.name));
  try {
    const layout = JSON.parse(text);
    const { sections, hits = [], markers = [], cuts = [], sting = 0, clip = "", ...header } = layout;
    if ([hits, markers, cuts].some((points) => points.length > 2 * limits.max_markers)) return null;
    if (!(hits.every(isMarker) && markers.every(isMarker) && cuts.every(isTime) && isTime(sting) && isText(clip)))
      return null;
    const isSmall = sections.length <= 2 * limits.max_sections && sections.every(({ roles }) => roles.length < 100);
    const isFlat = Object.values(header).every((value) => typeof value !== "object");
    return isSmall && isFlat && sections.every(isSection) && durationOf(layout) > 0 ? layout : null;
  } catch {
    return null;
  }
}

/** Sends "change" whenever there is something new to draw, and "edit" when `value` or `held` was changed here. */
export class Store extends EventTarget {
  value = "";
  /** @type {?import("./list.js").Entry[]} Those of `value`, if it is a list. */
  entries = null;
  /** Which layout of a list is shown. */
  place = 0;
  /** That of the layout shown. */
  text = "";
  /** Whether the value is to be used in place of the node's input. */
  held = false;
  vocabulary = null;
  /** @type {?import("../server.js").Layout} */
  layout = null;
  /** By section id: its colour, and the value of each field that may be left unwritten. */
  derived = new Map();
  /** @type {?import("../server.js").Grid} */
  grid = null;
  /** @type {?import("../server.js").Timebase} */
  timebase = null;
  /** @type {{time_s: number, is_sting: boolean}[]} The hits that are heard. */
  played = [];
  /** @type {?import("../server.js").Problem} What is wrong with the text. */
  mistake = null;
  /** @type {?import("../server.js").Problem} Why the last command was refused. */
  complaint = null;
  checking = false;

  #history = { undo: [], redo: [] };
  #gesture = null;
  #answered = Promise.resolve();

  get problem() {
    return this.complaint ?? this.mistake;
  }

  can(direction) {
    return this.#history[direction].length > 0;
  }

  /** Take a value from outside, such as a saved workflow's. */
  load(value) {
    if (value !== this.value || !this.vocabulary) this.#show(value, this.place);
  }

  /** Show another layout of the list. */
  turnTo(place) {
    this.#show(this.value, place);
  }

  /**
   * Replace the value, as one step that can be undone.
   * @param {Object} [options]
   * @param {*} [options.gesture] Edits in a row with the same gesture, such as typing or one drag, are one step.
   * @param {boolean} [options.held] An edit by hand holds.
   * @param {boolean} [options.heldOnUndo]
   */
  setValue(value, { gesture = null, held = true, heldOnUndo = this.held } = {}) {
    if (value === this.value && held === this.held) return;
    if (gesture === null || gesture !== this.#gesture) {
      this.#history.undo = [...this.#history.undo.slice(1 - HISTORY_LENGTH), { ...this.#state, held: heldOnUndo }];
    }
    this.#history.redo = [];
    this.#gesture = gesture;
    this.#restore({ ...this.#state, value, held });
  }

  /** Replace the layout shown. The options are those of `setValue`. */
  setText(text, options) {
    this.setValue(this.entries ? withEdit(this.entries, this.place, text) : text, options);
  }

  /** Let `change` work on a copy of the layout, or of `from`, and keep the result if it differs. */
  edit(change, { gesture = null, from = this.layout } = {}) {
    if (!from) return;
    const layout = structuredClone(from);
    change(layout);
    keepStingAtEnd(from, layout);
    if (written(layout) === written(this.layout)) return;
    closeSeams(layout.sections);
    if (VERSION_2_FIELDS.some((field) => layout[field] !== undefined)) layout.version = 2;
    this.setText(written(layout), { gesture });
  }

  /** @param {"undo"|"redo"} direction */
  step(direction) {
    if (!this.can(direction)) return;
    this.#history[direction === "undo" ? "redo" : "undo"].push(this.#state);
    this.#gesture = null;
    this.#restore(this.#history[direction].pop());
  }

  /** Ask the server about the text, after all earlier questions, and `use` its answer or show its refusal. */
  request(question, value, use) {
    const { place } = this;
    const work = async () => {
      const answer = await this.#ask(question, value);
      if (place !== this.place) return;
      if (answer.error) this.complain(answer.error);
      else use(answer);
    };
    this.#answered = this.#answered.then(work).catch(reportError);
    delayQueueing(this.#answered.then(() => this.complaint));
  }

  /** Show a problem until the user's next move. Null takes it away. */
  complain(problem) {
    if (problem === this.complaint) return;
    this.complaint = problem;
    this.announce();
  }

  /** One question at a time, so that a drag or fast typing does not queue up hundreds. */
  async check() {
    if (this.checking) return;
    this.checking = true;
    this.vocabulary ??= await fetchVocabulary().catch(() => null);
    const answer = await this.#ask("read");
    this.checking = false;
    this.mistake = answer.error ?? null;
    this.layout = this.vocabulary && (answer.layout ?? drawable(this.text, this.vocabulary));
    const { derived, grid, timebase, played } = answer;
    if (!answer.error) Object.assign(this, { derived: new Map(derived), grid, timebase, played });
    this.announce();
  }

  announce() {
    this.dispatchEvent(new Event("change"));
  }

  get #state() {
    return { value: this.value, place: this.place, held: this.held };
  }

  #restore({ value, place, held }) {
    this.held = held;
    this.#show(value, place);
    this.dispatchEvent(new Event("edit"));
  }

  #show(value, place) {
    this.value = value;
    this.entries = entriesOf(value);
    this.place = Math.min(place, (this.entries?.length ?? 1) - 1);
    this.text = this.entries ? textOf(this.entries[this.place]) : value;
    this.layout = this.vocabulary && drawable(this.text, this.vocabulary);
    this.check();
    this.announce();
  }

  /** If the text changes meanwhile, the question is asked again. */
  async #ask(question, value) {
    const { text } = this;
    const answer = await ask(question, text, value);
    return text === this.text ? answer : this.#ask(question, value);
  }
}
