/** @file Drawing the timeline: rulers, section blocks, and a lane for each instrument. */

import { commandMenu, element, setChoices, spoken, updateChildren } from "../dom.js";
import { barMarks, barStep, frameMarks, timeMarks } from "../timeline/ruler.js";
import { durationOf, lengthText, over, percent } from "../timeline/time.js";
import { touches } from "./arrange.js";
import { PictureTracks } from "./picture_tracks.js";
import { rolesOf } from "./roles.js";
import { UNITS } from "./session.js";

const HEADROOM = 1.03; // room after the end, to take hold of it
const EDGE_HINT = "Drag to move. Shift: what follows moves too. Alt: open a rest. Ctrl: no snapping.";
const LETTER_PX = 6;
const REMOVE = "(remove)";

export class Stage {
  /** While a drag lasts, the seconds shown, so that the timeline does not rescale under the pointer. */
  frozenSpanS = null;

  #session;
  #names = element("div", { class: "ml-names" });
  #adder = commandMenu({ class: "ml-adder", "aria-label": "Add an instrument" }, (name) => this.#addLane(name));
  #unit = element("select", { "aria-label": "Show times as", title: "Show times as m:ss, timecode or frames" });
  #barName = element("div", {}, "bar");
  #playhead = element("div", { class: "ml-playhead" });
  #revealed = "";
  #widthPx = 0;

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.#session = session;
    this.ruler = element("div", {
      class: "ml-rulers",
      title: "Click to choose where Split cuts and the song plays from",
    });
    this.blocks = element("div", { class: "ml-blocks" });
    this.lanes = element("div", { class: "ml-lanes" });
    this.corner = element("div", { class: "ml-corner" });
    this.tracks = new PictureTracks(session);
    this.head = element("div", { class: "ml-head" }, this.ruler, this.tracks.element, this.blocks);
    const heard = element("div", { class: "ml-heard" }, this.#playhead);
    this.sheet = element("div", { class: "ml-sheet" }, this.corner, this.head, this.#names, this.lanes, heard);
    const attributes = { class: "ml-stage", tabindex: 0, role: "application", "aria-label": "Timeline" };
    this.element = element("div", attributes, this.sheet);
    this.tracks.names.prepend(this.#unit, this.#barName);
    this.corner.append(this.#adder, this.tracks.names); // Tab reaches the adder first, though it is shown last
    this.#unit.addEventListener("change", () => session.view({ unit: this.#unit.value }));
    session.audition.addEventListener("move", () => this.#drawPlayhead());
    new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(this.element);
  }

  get spanS() {
    const { store, accents, picture } = this.#session;
    const endsS = [durationOf(store.layout), accents.all.at(-1)?.time ?? 0, picture.film?.duration_s ?? 0];
    return this.frozenSpanS ?? Math.max(...endsS) * HEADROOM;
  }

  draw() {
    const { store, sections, zoom } = this.#session;
    if (!store.layout) return;
    const { lanes } = this.#session;
    this.sheet.style.setProperty("--zoom", zoom);
    this.#widthPx = this.head.offsetWidth;
    this.#drawRulers();
    this.tracks.draw(this.spanS, this.#widthPx);
    updateChildren(this.blocks, [...sections.map(this.#block, this), ...sections.flatMap(this.#edges, this)]);
    updateChildren(this.lanes, [...lanes.map(this.#lane, this), ...this.#guides()]);
    this.#drawNames(lanes);
    this.#reveal();
    this.#drawPlayhead();
  }

  /** When it runs out of view at the right, the timeline turns the page. */
  #drawPlayhead() {
    const { positionS } = this.#session.audition;
    const rightPx = this.element.scrollLeft + this.element.clientWidth - this.corner.offsetWidth;
    const wasInView = this.#playhead.offsetLeft <= rightPx;
    this.#playhead.hidden = positionS === null;
    if (positionS === null) return;
    this.#playhead.style.left = percent(positionS, this.spanS);
    if (wasInView && this.#playhead.offsetLeft > rightPx) this.element.scrollLeft = this.#playhead.offsetLeft;
  }

  #drawRulers() {
    const session = this.#session;
    const { store, cursorS, unit } = session;
    const [spanS, widthPx] = [this.spanS, this.#widthPx];
    const times =
      store.timebase && unit !== "time"
        ? frameMarks(spanS, widthPx, store.timebase.fps, (time) => session.fieldText(time))
        : timeMarks(spanS, widthPx);
    const rows = store.grid ? [times, barMarks(spanS, widthPx, store.grid)] : [times];
    this.ruler.replaceChildren(...rows.map((marks) => element("div", { class: "ml-ruler" }, ...marks)));
    setChoices(this.#unit, UNITS, unit);
    this.#barName.hidden = !store.grid;
    if (cursorS !== null) {
      const bar = store.grid ? ` · bar ${Math.round((100 * cursorS) / store.grid.bar_s) / 100 + 1}` : "";
      const style = { left: percent(cursorS, spanS) };
      const side = cursorS > spanS / 2 ? "left" : "right";
      this.ruler.append(
        element("span", { class: "ml-flag", "data-side": side, style }, session.timeText(cursorS) + bar),
      );
    }
    const lineS = store.grid ? store.grid.bar_s * barStep(spanS, widthPx, store.grid) : 2 * spanS;
    this.lanes.style.setProperty("--line-spacing", percent(lineS, spanS));
  }

  #styleOf(section) {
    return {
      ...over(section, this.spanS),
      "--colour": this.#session.store.derived.get(section.id)?.colour ?? "#b9bec7",
    };
  }

  #block(section, index) {
    const { store } = this.#session;
    const derived = store.derived.get(section.id) ?? {};
    const problem = store.problem?.section === section.id && store.problem.message;
    const length = lengthText(section.end - section.start, store.grid);
    const kinship = section.family && `${section.family} ${spoken(section.variation ?? derived.variation ?? "")}`;
    const texture = spoken(section.texture ?? derived.texture ?? "");
    const facts = [
      `${section.id} ${section.label}`,
      `${this.#session.timeText(section.start)} to ${this.#session.timeText(section.end)}`,
      length,
      kinship,
    ];
    const widthPx = (this.#widthPx * (section.end - section.start)) / this.spanS;
    const attributes = {
      class: widthPx < LETTER_PX * (section.label.length + 1) ? "ml-block ml-upright" : "ml-block",
      style: this.#styleOf(section),
      title:
        problem ||
        [facts.filter(Boolean).join(" · "), texture, section.prompt, section.lyrics].filter(Boolean).join("\n"),
      "data-index": index,
      "aria-current": index === this.#session.index && "true",
      "aria-invalid": problem && "true",
    };
    const words = [section.prompt && "✎", section.lyrics && "♪"].filter(Boolean).join(" ");
    return element(
      "div",
      attributes,
      element("b", {}, problem && "⚠ ", section.label),
      element("small", {}, [section.id, words].join(" "), element("span", { class: "ml-detail" }, ` · ${length}`)),
      element("small", { class: "ml-detail" }, derived.bent_bpm ? `at ${derived.bent_bpm} bpm` : kinship || texture),
    );
  }

  #edges(section, index, sections) {
    return (touches(sections[index - 1], section) ? ["end"] : ["start", "end"]).map((edge) => {
      const style = { left: percent(section[edge], this.spanS) };
      return element("div", { class: "ml-edge", title: EDGE_HINT, "data-index": index, "data-edge": edge, style });
    });
  }

  #lane(instrument) {
    const { store, sections, index, lane, role: chosen } = this.#session;
    const { register: registers, density: densities, energy: energies } = store.vocabulary;
    const cells = sections.map((section, at) => {
      const isSelected = at === index && instrument === lane;
      const clips = rolesOf(section)
        .filter((role) => role.instrument === instrument)
        .map((role) =>
          element("div", {
            class: "ml-clip",
            title: `${spoken(instrument)}: ${role.register} register, ${role.density} density, ${role.energy} energy`,
            style: { "--row": Math.max(0, registers.indexOf(role.register)) },
            "data-density": densities.indexOf(role.density),
            "data-energy": energies.indexOf(role.energy),
            "aria-current": isSelected && role.register === chosen.register && "true",
          }),
        );
      const attributes = { class: "ml-cell", "data-index": at, "aria-current": isSelected && "true" };
      return element("div", { ...attributes, style: this.#styleOf(section) }, ...clips);
    });
    return element("div", { class: "ml-lane", "data-instrument": instrument }, ...cells);
  }

  #guides() {
    const { section, cursorS, accents } = this.#session;
    const column = element("div", { class: "ml-column", style: over(section, this.spanS) });
    const lineS = cursorS ?? accents.selected?.time;
    if (lineS === undefined) return [column];
    return [column, element("div", { class: "ml-playhead ml-cursor", style: { left: percent(lineS, this.spanS) } })];
  }

  /** Each name is a menu that gives the lane to another instrument. They are kept, so that an open one stays open. */
  #drawNames(lanes) {
    const session = this.#session;
    const unused = session.store.vocabulary.instrument.filter((instrument) => !lanes.includes(instrument));
    setChoices(this.#adder, [["", "+ instrument"], ...unused], "");
    while (this.#names.children.length > lanes.length) this.#names.lastChild.remove();
    lanes.forEach((instrument, at) => {
      const menu = this.#names.children[at] ?? this.#names.appendChild(this.#laneMenu(at));
      setChoices(menu, [instrument, ...unused, REMOVE], instrument);
      menu.ariaLabel = `Instrument of lane ${at + 1}`;
      menu.ariaCurrent = String(instrument === session.lane);
    });
  }

  #laneMenu(at) {
    const replace = (name) => {
      const instrument = this.#session.lanes[at];
      if (name !== instrument) this.#session.replaceLane(instrument, name === REMOVE ? null : name);
    };
    return commandMenu({ title: "Replace or remove this instrument everywhere" }, replace);
  }

  #addLane(instrument) {
    if (!instrument) return;
    this.#session.select(this.#session.index, instrument);
    if (this.#adder === document.activeElement) this.element.focus({ preventScroll: true });
  }

  /** Scroll a new selection into view, but not under a pointer that is dragging. */
  #reveal() {
    const { index, lane, zoom, accentS, cursorS } = this.#session;
    const selection = JSON.stringify([index, lane, zoom, accentS, cursorS]);
    const isNew = selection !== this.#revealed;
    this.#revealed = selection;
    if (!isNew || this.frozenSpanS !== null) return;
    const stage = this.element;
    const nearest = (scroll, start, size, room) => Math.min(start, Math.max(scroll, start + size - room));
    const block = this.lanes.querySelector(".ml-cursor") ?? this.blocks.children[index];
    const roomPx = stage.clientWidth - this.corner.offsetWidth;
    stage.scrollLeft = nearest(stage.scrollLeft, block.offsetLeft, block.offsetWidth, roomPx);
    const row = this.lanes.children[this.#session.lanes.indexOf(lane)];
    const heightPx = stage.clientHeight - this.head.offsetHeight;
    if (row) stage.scrollTop = nearest(stage.scrollTop, row.offsetTop, row.offsetHeight, heightPx);
  }
}
