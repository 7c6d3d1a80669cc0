/** @file What is selected and how it is viewed, and the commands that buttons, keys and the mouse share. */

import { clock, durationOf, toMilliseconds } from "../timeline/time.js";
import * as arrange from "./arrange.js";
import { alter, erase, findRole, paint, rolesOf } from "./roles.js";

const MAX_ZOOM = 32;
const CLEARED_BARS = 8;
const CLEARED_SECTION = { label: "verse", roles: ["acoustic_piano:mid:med:med"] };
const middleOf = (words) => words[Math.floor(words.length / 2)];

export class Session {
  /** The selected instrument, or null while the section itself is selected. */
  lane = null;
  /** Where Split cuts and the song plays from, once the ruler has been clicked. */
  cursorS = null;
  /** @type {"bar"|"beat"|"off"} */
  snap = "bar";
  zoom = 1;
  /** @type {"Timeline"|"Text"} */
  tab = "Timeline";

  #index = 0;
  #brush = {};
  #lanes = new Set();
  #starter;

  /**
   * @param {import("./store.js").Store} store
   * @param {import("./audition.js").Audition} audition
   * @param {string} starter The layout of a new node.
   */
  constructor(store, audition, starter) {
    this.store = store;
    this.audition = audition;
    this.#starter = starter;
  }

  get sections() {
    return this.store.layout?.sections ?? [];
  }

  get index() {
    return Math.max(0, Math.min(this.#index, this.sections.length - 1));
  }

  get section() {
    return this.sections[this.index];
  }

  /** The selected role, if the selected instrument plays in the selected section. */
  get role() {
    return this.section && findRole(this.section, this.lane, this.#brush.register);
  }

  /** What painting gives: the values last chosen or picked up. */
  get brush() {
    const [register, density, energy] = ["register", "density", "energy"].map((f) =>
      middleOf(this.store.vocabulary[f]),
    );
    return { register, density, energy, ...this.#brush, ...this.role, instrument: this.lane };
  }

  /** The instruments that play, and those added or emptied by hand, in the vocabulary's order. */
  get lanes() {
    const used = new Set([...this.sections.flatMap(rolesOf).map((role) => role.instrument), ...this.#lanes]);
    const known = this.store.vocabulary.instrument;
    return [...new Set([...known.filter((name) => used.has(name)), ...used])].slice(0, 2 * known.length);
  }

  /** The distance between snapping points. Without a tempo, bars are seconds and beats are tenths. */
  get stepS() {
    const { bar_s: bar = 1, beat_s: beat = 0.1 } = this.store.grid ?? {};
    return { bar, beat, off: 0.01 }[this.snap];
  }

  snapped(seconds, stepS = this.stepS) {
    return toMilliseconds(
      Math.max(0, Math.min(this.store.vocabulary.max_duration_s, Math.round(seconds / stepS) * stepS)),
    );
  }

  /** Change any of `lane`, `cursorS`, `snap`, `zoom` and `tab`. */
  view(changes) {
    Object.assign(this, changes);
    this.zoom = Math.max(1, Math.min(MAX_ZOOM, this.zoom));
    this.store.announce();
  }

  select(index, lane = null, register = this.#brush.register) {
    this.#brush = { ...this.brush, ...(register && { register }) };
    this.#index = Math.max(0, Math.min(index, this.sections.length - 1));
    if (lane !== null) this.#lanes.add(lane); // or it would vanish under the pointer with its last role
    this.view({ lane });
  }

  /** Let `change` work on the selected section and the list that it is in. */
  editSection(change, options) {
    this.store.edit(({ sections }) => change(sections[this.index], sections), options);
  }

  /** Play or stop. The song starts with the section under the ruler's cursor, if that is set. */
  togglePlay(scope) {
    if (this.audition.playing?.scope === scope) return this.audition.stop();
    const atCursor = this.sections.findLastIndex(({ start }) => start <= (this.cursorS ?? 0));
    this.audition.play(scope, scope === "section" ? this.index : Math.max(0, atCursor));
  }

  /** Start again from the layout of a new node. */
  startAnew() {
    this.store.setText(this.#starter);
    this.#resetView();
  }

  /** Keep the tempo, key and metre, with the least that a layout can have: one section with one role. */
  clear() {
    const end = toMilliseconds(CLEARED_BARS * (this.store.grid?.bar_s ?? 1));
    this.store.edit((layout) => (layout.sections = [{ id: "s0", start: 0, end, ...CLEARED_SECTION }]));
    this.#resetView();
  }

  /** Show another layout of a list. */
  turnTo(place) {
    this.store.turnTo(place);
    this.#resetView();
  }

  #resetView() {
    this.#lanes.clear();
    this.#index = 0;
    this.view({ lane: null, cursorS: null, zoom: 1 });
  }

  add() {
    this.editSection((_, sections) => arrange.addAfter(sections, this.index));
    this.select(this.index + 1);
  }

  duplicate() {
    this.editSection((_, sections) => arrange.duplicate(sections, this.index));
    this.select(this.index + 1);
  }

  /** Cut at a time; by default at the cursor, or else in the middle of the selected section. */
  split(seconds = this.cursorS) {
    const { start, end } = this.section;
    const middle = this.snapped((start + end) / 2);
    const time = seconds ?? (start < middle && middle < end ? middle : toMilliseconds((start + end) / 2));
    this.store.request("split", time.toFixed(3), (answer) => {
      const message = `There is nothing to split at ${clock(time)}. Click the ruler above a section.`;
      if (answer.layout.sections.length === this.sections.length) return this.store.complain({ message });
      this.store.edit((layout) => Object.assign(layout, answer.layout));
      this.cursorS = null;
      this.select(this.sections.findIndex((section) => section.start === time));
    });
  }

  removeSection(leaveRest) {
    if (this.sections.length > 1) this.editSection((_, sections) => arrange.remove(sections, this.index, leaveRest));
  }

  moveBy(places) {
    const to = this.index + places;
    if (!this.sections[to]) return;
    this.editSection((_, sections) => arrange.reorder(sections, this.index, to));
    this.select(to, this.lane);
  }

  /** Move the section's end by steps of the grid, and all that follows with it. */
  lengthen(steps) {
    const end = this.snapped(this.section.end + steps * this.stepS);
    if (end > this.section.start) this.editSection((_, all) => arrange.moveEdge(all, this.index, "end", end, "ripple"));
  }

  /** Put an edge at a typed time. What follows stays, unless it is in the way. */
  setEdge(edge, typed) {
    const { id } = this.section;
    this.store.request("time", typed, ({ seconds }) => this.#placeEdge(id, edge, seconds));
  }

  #placeEdge(id, edge, seconds) {
    const index = this.sections.findIndex((section) => section.id === id);
    if (index < 0) return;
    const mode = ["roll", "ripple"].find((tried) => {
      const sections = structuredClone(this.sections);
      arrange.moveEdge(sections, index, edge, seconds, tried);
      return Math.abs(sections[index][edge] - seconds) < 0.001;
    });
    const message = `Section ${id}: its ${edge} cannot be at ${seconds} s, which leaves no room for what comes before.`;
    if (mode) this.store.edit(({ sections }) => arrange.moveEdge(sections, index, edge, seconds, mode));
    else this.store.complain({ message, section: id });
  }

  /** Give the section a typed number of bars, or without a tempo seconds. What follows moves. */
  setLength(typed) {
    const { id, start } = this.section;
    const lengthS = Number(typed) * (this.store.grid?.bar_s ?? 1);
    if (lengthS >= arrange.SHORTEST_S && start + lengthS <= this.store.vocabulary.max_duration_s) {
      this.editSection((_, sections) => arrange.moveEdge(sections, this.index, "end", start + lengthS, "ripple"));
    } else {
      this.store.complain({
        message: `Section ${id}: "${typed}" is no length for it. Type a number such as 8.`,
        section: id,
      });
    }
  }

  fitTo(typed) {
    if (typed === clock(durationOf(this.store.layout))) return;
    this.store.request("fit", typed, (answer) => this.store.edit((layout) => Object.assign(layout, answer.layout)));
  }

  quantise() {
    this.store.edit(({ sections }) => arrange.quantise(sections, this.stepS));
  }

  /** Change the brush, and the selected role with it. */
  setBrush(changes) {
    const { role } = this;
    this.#brush = { ...this.brush, ...changes };
    if (role) this.editSection((section) => alter(section, role, changes));
    this.store.announce();
  }

  toggleRole() {
    const { role, brush } = this;
    this.#brush = brush;
    this.editSection((section) => (role ? erase(section, role) : paint(section, brush)));
  }

  /** Give a lane to another instrument, in every section. */
  replaceLane(instrument, replacement) {
    this.#lanes.delete(instrument);
    this.lane = replacement;
    this.store.edit(({ sections }) => {
      for (const section of sections) {
        for (const role of rolesOf(section).filter((each) => each.instrument === instrument)) {
          if (replacement === null) erase(section, role);
          else alter(section, role, { instrument: replacement });
        }
      }
    });
    this.select(this.index, replacement);
  }
}
