/** @file Hits and the sting: which is selected, and the commands on them. */

import { durationOf, isSameTime, markersOf, toMilliseconds } from "../timeline/time.js";

/** @typedef {{time: number, name: string, isSting: boolean}} Accent */

const RING_S = 2; // left after a new sting

/** @returns {Accent[]} In time order. A hit at the sting's time is how a layout names its sting. */
export function accentsOf({ hits, sting = -1 }) {
  const accents = markersOf(hits).map((hit) => ({ ...hit, isSting: isSameTime(hit.time, sting) }));
  if (sting >= 0 && !accents.some(({ isSting }) => isSting)) accents.push({ time: sting, name: "", isSting: true });
  return accents.sort((a, b) => a.time - b.time);
}

function write(layout, accents) {
  const hits = accents.filter(({ name, isSting }) => name || !isSting).sort((a, b) => a.time - b.time);
  layout.hits = hits.length ? hits.map(({ time, name }) => (name ? { time, name } : time)) : undefined;
  layout.sting = accents.find(({ isSting }) => isSting)?.time;
}

/** When an edit moves the end, the sting that ended the cue still does. With a clip, it stays on its frame. */
export function keepStingAtEnd(before, after) {
  const { sting, clip, sections } = before;
  const movedS = durationOf(after) - durationOf(before);
  if (clip || !movedS || after.sting !== sting || !(sections.at(-1).start <= sting && sting < durationOf(before)))
    return;
  const time = toMilliseconds(Math.max(after.sections.at(-1).start, sting + movedS));
  write(
    after,
    accentsOf(after).map((accent) => (accent.isSting ? { ...accent, time } : accent)),
  );
}

export class Accents {
  #session;

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.#session = session;
  }

  get all() {
    const { layout } = this.#session.store;
    return layout ? accentsOf(layout) : [];
  }

  /** @returns {Accent|undefined} */
  get selected() {
    return this.#at(this.#session.accentS ?? -1);
  }

  /** A hit need not be on a bar line, and with a picture it is on a frame. */
  get stepS() {
    const { store, stepS } = this.#session;
    return store.timebase ? 1 / store.timebase.fps : Math.min(stepS, store.grid?.beat_s ?? stepS);
  }

  select(time) {
    this.#session.view({ accentS: time, lane: null, cursorS: null });
  }

  /** The one that is `places` after the selected one or, if none is, the first from the selected section on. */
  selectNext(places = 0) {
    const { all, selected } = this;
    const at = all.findIndex(({ time }) => time >= (selected?.time ?? this.#session.section.start));
    const next = all[at < 0 ? all.length - 1 : at + places];
    if (next) this.select(next.time);
  }

  /** By default at what is being heard, at the cursor, or else in the middle of the selected section. */
  add(seconds = this.#pointedS ?? (this.#session.section.start + this.#session.section.end) / 2) {
    const time = seconds === this.#session.cursorS ? seconds : this.#session.snapped(seconds, this.stepS);
    if (!this.#at(time)) this.#edit((all) => [...all, { time, name: "", isSting: false }]);
    this.select(time);
  }

  /** Put the sting at what is being heard or at the cursor, or else shortly before the end. */
  placeSting() {
    const session = this.#session;
    const { start, end } = session.sections.at(-1);
    const nearEnd = session.snapped(Math.max(end - RING_S, (start + end) / 2), session.store.grid?.beat_s);
    const old = this.all.find(({ isSting }) => isSting);
    const time = toMilliseconds(this.#pointedS ?? old?.time ?? nearEnd);
    const sting = { time, name: this.#at(time)?.name || (old?.name ?? ""), isSting: true };
    this.#edit((all) => [...all.filter((each) => !each.isSting && !isSameTime(each.time, time)), sting]);
    this.select(time);
  }

  /**
   * Give the selected one another name or time, or make it the sting or a hit.
   * @param {Object} [options] Those of `Store.edit`, and `fromS`: its time in `options.from`.
   */
  change(changes, { fromS = this.selected.time, ...options } = {}) {
    const { store } = this.#session;
    const { time = fromS } = changes;
    const others = accentsOf(options.from ?? store.layout).filter((other) => !isSameTime(other.time, fromS));
    if (others.some((other) => isSameTime(other.time, time)))
      return store.complain({ message: `There is a hit at ${this.#session.timeText(time)} already.` });
    const changed = (each) =>
      isSameTime(each.time, fromS) ? { ...each, ...changes } : { ...each, isSting: each.isSting && !changes.isSting };
    store.complain(null);
    this.#session.accentS = time;
    this.#edit((all) => all.map(changed), options);
    store.announce();
  }

  nudge(steps, stepS = this.stepS) {
    this.change({ time: this.#session.snapped(this.selected.time + steps * stepS, stepS) });
  }

  setTime(typed) {
    const fromS = this.selected.time;
    this.#session.readTime(typed, (time) => this.#at(fromS) && this.change({ time }, { fromS }));
  }

  remove(time = this.selected.time) {
    this.#edit((all) => all.filter((each) => !isSameTime(each.time, time)));
  }

  get #pointedS() {
    return this.#session.audition.positionS ?? this.#session.cursorS;
  }

  #at(time) {
    return this.all.find((each) => isSameTime(each.time, time));
  }

  #edit(change, options) {
    this.#session.store.edit((layout) => write(layout, change(accentsOf(layout))), options);
  }
}
