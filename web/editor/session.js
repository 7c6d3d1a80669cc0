/** @file What is selected and how it is viewed, and the commands that buttons, keys and the mouse share. */

import { FilmLoader } from "../picture/film.js";
import { isLocked } from "../takes/lock.js";
import { clock, durationOf, isSameTime, markersOf, timecode, toMilliseconds } from "../timeline/time.js";
import { Accents } from "./accents.js";
import * as arrange from "./arrange.js";
import { alter, erase, findRole, paint, rolesOf } from "./roles.js";

export const FINEST_S = 0.01;
const MAX_ZOOM = 32;
const UNIT = "musiclayout_time_unit"; // a property of the node, saved with the workflow
export const UNITS = ["time", "timecode", "frames"];
const CLEARED_BARS = 8;
const CLEARED_SECTION = { label: "verse", roles: ["acoustic_piano:mid:med:med"] };
const middleOf = (words) => words[Math.floor(words.length / 2)];

export class Session {
  /** The selected instrument, or null while the section itself is selected. */
  lane = null;
  /** Where Split cuts and the song plays from, once the ruler has been clicked. */
  cursorS = null;
  /** The time of the selected hit or sting. */
  accentS = null;
  /** What the last command did besides what was asked. It is shown until the user's next move. */
  remark = "";
  /** @type {"bar"|"beat"|"frame"|"off"} */
  snap = "bar";
  zoom = 1;
  /** @type {"Timeline"|"Text"} */
  tab = "Timeline";

  accents = new Accents(this);
  picture = new FilmLoader();

  #node;
  #index = 0;
  #brush = {};
  #lanes = new Set();
  #starter;

  /**
   * @param {import("./store.js").Store} store
   * @param {import("./audition.js").Audition} audition
   * @param {string} starter The layout of a new node.
   */
  constructor(node, store, audition, starter) {
    this.#node = node;
    this.store = store;
    this.audition = audition;
    this.#starter = starter;
    store.addEventListener("change", () => store.layout && this.picture.show(store.layout.clip ?? ""));
    this.picture.addEventListener("change", () => store.announce());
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
    return { bar, beat, frame: this.frameS, off: FINEST_S }[this.snap];
  }

  /** Without a frame rate, the finest step. */
  get frameS() {
    return this.store.timebase ? 1 / this.store.timebase.fps : FINEST_S;
  }

  /** The times of the cuts, markers and hits, and of the clip's end, in order. */
  get pointsS() {
    const { cuts = [], markers } = this.store.layout;
    const named = [...markersOf(markers), ...this.accents.all].map(({ time }) => time);
    return [...cuts, ...named, ...(this.picture.film ? [this.picture.film.duration_s] : [])].sort((a, b) => a - b);
  }

  /** Where the user is looking: at the cursor, the selected hit, or the start of the selected section. */
  get pointedS() {
    return this.cursorS ?? this.accents.selected?.time ?? this.section.start;
  }

  get isLocked() {
    return isLocked(this.#node);
  }

  /** How times are shown: one of `UNITS`. Until one is chosen, a layout with a frame rate shows timecode. */
  get unit() {
    const chosen = this.#node.properties[UNIT];
    return UNITS.includes(chosen) ? chosen : this.store.timebase ? "timecode" : "time";
  }

  set unit(unit) {
    this.#node.properties[UNIT] = unit;
  }

  /** For a ruler or a field, where a bare number is in the unit shown. */
  fieldText(seconds) {
    const { timebase } = this.store;
    if (!timebase || this.unit === "time") return clock(seconds);
    return this.unit === "frames" ? String(Math.round(seconds * timebase.fps)) : timecode(seconds, timebase);
  }

  /** For a sentence. */
  timeText(seconds) {
    return `${this.#showsFrames ? "frame " : ""}${this.fieldText(seconds)}`;
  }

  get #showsFrames() {
    return this.store.timebase && this.unit === "frames";
  }

  /** Have the server read a typed time, and `use` its seconds. */
  readTime(typed, use) {
    const text = this.#showsFrames && /^\d+$/.test(typed) ? `frame ${typed}` : typed;
    this.store.request("time", text, ({ seconds }) => use(toMilliseconds(seconds)));
  }

  /**
   * The nearest point of the grid. After a boundary that is between two beats, bars and beats count from that
   * boundary, as they are played.
   * @param {number} [originS] The boundary before the time, by default the start of its section.
   */
  snapped(seconds, stepS = this.stepS, originS = this.sections.findLast(({ start }) => start <= seconds)?.start ?? 0) {
    const { beat_s: beatS = Infinity } = this.store.grid ?? {};
    const fromS = stepS >= beatS && !isSameTime(originS, Math.round(originS / beatS) * beatS) ? originS : 0;
    const time = fromS + Math.round((seconds - fromS) / stepS) * stepS;
    return toMilliseconds(Math.max(0, Math.min(this.store.vocabulary.max_duration_s, time)));
  }

  /** Change any of `lane`, `accentS`, `cursorS`, `remark`, `snap`, `unit`, `zoom` and `tab`. */
  view(changes) {
    Object.assign(this, changes);
    this.zoom = Math.max(1, Math.min(MAX_ZOOM, this.zoom));
    this.store.announce();
  }

  /** Take away what was said of the last command. */
  moveOn() {
    this.store.complain(null);
    if (this.remark) this.view({ remark: "" });
  }

  select(index, lane = null, register = this.#brush.register) {
    this.#brush = { ...this.brush, ...(register && { register }) };
    this.#index = Math.max(0, Math.min(index, this.sections.length - 1));
    if (lane !== null) this.#lanes.add(lane); // or it would vanish under the pointer with its last role
    this.view({ lane, accentS: null });
  }

  /** Put the cursor at a time, and select the section there. */
  pointAt(seconds) {
    const cursorS = toMilliseconds(seconds);
    const index = this.sections.findIndex(({ start, end }) => start <= cursorS && cursorS < end);
    if (index >= 0) this.select(index);
    this.view({ cursorS, accentS: null });
  }

  /** Move the cursor to the next cut, marker or hit, or with -1 to the one before. */
  pointAtNext(direction) {
    const { pointedS, pointsS } = this;
    const isBeyond = (time) => direction * (time - pointedS) > 0 && !isSameTime(time, pointedS);
    const time = direction > 0 ? pointsS.find(isBeyond) : pointsS.findLast(isBeyond);
    if (time !== undefined) this.pointAt(time);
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

  /** Leave the least that a layout can have: one section with one role. Under a clip, it keeps its length. */
  clear() {
    const { layout, grid } = this.store;
    const end = layout.clip ? durationOf(layout) : toMilliseconds(CLEARED_BARS * (grid?.bar_s ?? 1));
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
    this.view({ lane: null, accentS: null, cursorS: null, zoom: 1 });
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
    const middles = [this.stepS, this.store.grid?.beat_s, FINEST_S].map((step) =>
      this.snapped((start + end) / 2, step),
    );
    const time = seconds ?? middles.find((middle) => start < middle && middle < end) ?? start;
    this.store.request("split", time.toFixed(3), (answer) => {
      const message = `There is nothing to split at ${this.timeText(time)}. Click the ruler above a section.`;
      if (answer.layout.sections.length === this.sections.length) return this.store.complain({ message });
      this.store.edit((layout) => Object.assign(layout, answer.layout), { gesture: answer });
      this.cursorS = null;
      this.select(this.sections.findIndex((section) => section.start === time));
      this.steadyAround(time, answer);
    });
  }

  /** Move the tempo, and the boundaries that no cut, marker or hit holds, so that no section has to bend it. */
  steady(gesture = null) {
    this.store.request("steady", "", ({ layout: steadied, remark }) => {
      this.store.edit((layout) => Object.assign(layout, steadied), { gesture });
      this.view({ remark });
    });
  }

  /** Part of the step that has put a boundary at this time, if that is on a point. A locked take keeps its tempo. */
  steadyAround(time, gesture) {
    if (this.pointsS.some((point) => isSameTime(point, time)) && !this.isLocked) this.steady(gesture);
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
    const end = this.snapped(this.section.end + steps * this.stepS, this.stepS, this.section.start);
    if (end > this.section.start) this.editSection((_, all) => arrange.moveEdge(all, this.index, "end", end, "ripple"));
  }

  /** Put an edge at a typed time. What follows stays, unless it is in the way. */
  setEdge(edge, typed) {
    const { id } = this.section;
    this.readTime(typed, (seconds) => this.#placeEdge(id, edge, seconds));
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
    if (!mode) return this.store.complain({ message, section: id });
    const gesture = {};
    this.store.edit(({ sections }) => arrange.moveEdge(sections, index, edge, seconds, mode), { gesture });
    this.steadyAround(seconds, gesture);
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
