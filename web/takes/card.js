/** @file One take: its prompt, its sections, its waveform under them, a playhead, its check report, Keep and Lock. */

import { button, element, icon } from "../dom.js";
import { refreshFileLists } from "../files/loading.js";
import { downloadLink } from "../files/saving.js";
import { ask } from "../server.js";
import { clock, durationOf, markersOf, over, percent, timeAt } from "../timeline/time.js";
import { Playback } from "./player.js";

/**
 * @typedef {Object} Take A record of the preview node's output.
 * @property {string} title
 * @property {string} prompt
 * @property {string} layout Its JSON.
 * @property {number[]} peaks From 0 to 1, evenly spaced over the take.
 * @property {boolean} loop
 * @property {?number[]} loop_s The start and end of the part that goes round, between an intro and an outro.
 * @property {number} match_gain The volume at which it is as loud as the others.
 * @property {string[]} notes
 * @property {string[]} warnings
 * @property {string[][]} [faults] For each section, why it fails the check.
 */

const ICONS = { play: "M5 3v10l8-5z", stop: "M4 4h8v8H4z" };
const SEEK_STEP_S = 5;

function waveform(peaks) {
  const side = (sign) => peaks.map((peak, x) => `${x + 0.5},${sign * Math.max(peak, 0.01)}`);
  const outline = element("path", { d: `M${[...side(-1), ...side(1).reverse()].join(" ")}z` });
  return element("svg", { viewBox: `0 -1 ${peaks.length} 2`, preserveAspectRatio: "none" }, outline);
}

export class Card {
  #take;
  #host;
  #clip;
  #durationS;
  #positionS = 0;
  #playback = null;
  #matched = false;
  #time = element("span", { class: "ml-time" });
  #playhead = element("div", { class: "ml-playhead" });
  #failure = element("div", { class: "ml-problem", role: "alert" });
  #saved = element("div", { class: "ml-notes", role: "status" });
  #button = button(icon(ICONS.play), "Play", () => this.toggle());
  #wave;

  /**
   * @param {Take} take
   * @param {Map<string, {colour: string}>} derived By section id.
   * @param {Object} host What the card asks of its preview.
   * @param {() => boolean} host.canLock
   * @param {(name: string) => void} host.lock
   * @param {(clip: string, seconds: number, isPlaying: boolean) => void} host.showPicture
   */
  constructor(take, derived, host) {
    this.#take = take;
    this.#host = host;
    const layout = JSON.parse(take.layout);
    this.#clip = layout.clip ?? "";
    this.#durationS = durationOf(layout);
    const styleOf = (section) => ({
      ...over(section, this.#durationS),
      "--colour": derived.get(section.id)?.colour ?? "#b9bec7",
    });
    const faults = layout.sections.map((_, index) => take.faults?.[index] ?? []);
    const blocks = layout.sections.map((section, index) => {
      const action = `Play ${section.id} ${section.label}, ${clock(section.start)} to ${clock(section.end)}`;
      const title = [action, ...faults[index].map((fault) => `Fails: ${fault}`)].join("\n");
      const onclick = () => this.#play(section.start, section.end);
      const attributes = { type: "button", class: "ml-block", style: styleOf(section), title, onclick };
      return element("button", attributes, element("b", {}, section.label), element("small", {}, section.id));
    });
    const tints = layout.sections.map((section) => element("div", { class: "ml-tint", style: styleOf(section) }));
    const marks = layout.sections.flatMap((section, index) => {
      const attributes = {
        class: "ml-failing",
        style: over(section, this.#durationS),
        title: faults[index].join("\n"),
      };
      return faults[index].length ? [element("div", attributes, element("b", {}, `✕ ${section.id}`))] : [];
    });
    const hits = [...markersOf(layout.hits), ...(layout.sting ? [{ time: layout.sting, name: "sting" }] : [])]
      .filter(({ time }) => time < this.#durationS)
      .map(({ time, name }) => {
        const style = { left: percent(time, this.#durationS) };
        return element("div", { class: "ml-take-hit", title: `${name || "hit"}, ${clock(time)}`, style });
      });
    const onclick = (event) => this.#play(Math.max(0, timeAt(event, this.#wave, this.#durationS)));
    const slider = { role: "slider", tabindex: 0, "aria-label": "Position", "aria-valuemax": this.#durationS };
    this.#wave = element(
      "div",
      { class: "ml-wave", ...slider, onclick },
      ...tints,
      waveform(take.peaks),
      ...marks,
      ...hits,
      this.#playhead,
    );

    const looping = take.loop ? "loop" : take.loop_s && `loops ${take.loop_s.map(clock).join(" to ")}`;
    const badge = looping && element("span", { class: "ml-badge" }, looping);
    const keep = button("Keep", "Save this take as a WAV file in ComfyUI's output folder", () => this.#keep());
    const lock = button("Lock", "Keep this music, and go on editing its timeline. It is saved, as by Keep.", () =>
      this.#lock(),
    );
    const prompt = element("span", { class: "ml-prompt", title: take.prompt }, take.prompt);
    this.element = element(
      "div",
      { class: "ml-take" },
      element("div", { class: "ml-row" }, this.#button, element("b", {}, take.title), badge, this.#time),
      element("div", { class: "ml-row" }, prompt, host.canLock() && lock, keep, downloadLink(take)),
      element("div", { class: "ml-blocks" }, ...blocks),
      this.#wave,
      take.notes.length &&
        element("div", { class: "ml-notes" }, ...take.notes.map((note) => element("span", {}, note))),
      ...take.warnings.map((warning) => element("div", { class: "ml-warning" }, `⚠ ${warning}`)),
      this.#saved,
      this.#failure,
    );
    this.#wave.addEventListener("keydown", ({ key }) => {
      const steps = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (steps) this.#play(Math.max(0, Math.min(this.#durationS, this.#positionS + steps * SEEK_STEP_S)));
      if (key === " " || key === "Enter") this.toggle();
    });
    this.#drawPosition();
  }

  showPicture() {
    this.#host.showPicture(this.#clip, this.#positionS, Boolean(this.#playback?.hasStarted));
  }

  /** Play at the volume that makes all takes equally loud, or as the take is. */
  setMatched(matched) {
    this.#matched = matched;
    this.#playback?.setGain(this.#gain);
  }

  toggle() {
    if (this.#playback) this.stop();
    else this.#play(this.#positionS);
  }

  stop() {
    this.#playback?.stop();
  }

  get #gain() {
    return this.#matched ? this.#take.match_gain : 1;
  }

  /** @returns {Promise<string|undefined>} The name of the saved file. */
  async #keep() {
    const { text = "", name, error } = await ask("keep", this.#take.filename);
    this.#saved.textContent = text;
    this.#failure.textContent = error ? `Not saved. ${error.message}` : "";
    if (!error) refreshFileLists();
    return name;
  }

  async #lock() {
    const name = await this.#keep();
    try {
      if (name) this.#host.lock(name);
    } catch (error) {
      this.#failure.textContent = `Not locked. ${error.message}`;
    }
  }

  #play(fromS, toS) {
    const onEnd = ({ finished, error }) => {
      this.#positionS = finished ? (toS === undefined ? 0 : fromS) : this.#playback.positionS;
      this.#failure.textContent = error?.message ?? "";
      this.#setPlayback(null);
      this.showPicture();
    };
    const playback = new Playback(this.#take, { fromS, toS, gain: this.#gain, onEnd });
    this.#setPlayback(playback);
    const advance = () => {
      if (this.#playback !== playback) return;
      this.#positionS = playback.positionS;
      this.#drawPosition();
      this.showPicture();
      requestAnimationFrame(advance);
    };
    advance();
  }

  #setPlayback(playback) {
    this.#playback = playback;
    this.element.classList.toggle("ml-playing", Boolean(playback));
    this.#button.querySelector("path").setAttribute("d", playback ? ICONS.stop : ICONS.play);
    this.#button.title = this.#button.ariaLabel = playback ? "Stop" : "Play";
    this.#drawPosition();
  }

  #drawPosition() {
    this.#playhead.style.left = percent(this.#positionS, this.#durationS);
    this.#playhead.hidden = !this.#playback && !this.#positionS;
    this.#wave.ariaValueNow = this.#positionS.toFixed(2);
    const text = `${clock(Math.floor(this.#positionS))} / ${clock(this.#durationS)}`;
    if (this.#time.textContent !== text) this.#time.textContent = text;
  }
}
