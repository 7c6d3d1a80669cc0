/** @file The picture, kept in step with whatever is being heard. The sound's clock leads. */

import { element } from "../dom.js";
import { filmAddress } from "./film.js";

const INTO_FRAME_S = 0.002; // times are rounded to the millisecond, which can put a cut just before its frame
const JUMP_S = 0.3; // further off than this, the picture jumps
const WAIT_S = 0.06; // further ahead than this, it waits, as when the sound is still being made
const CATCH_UP_S = 0.25; // a smaller difference is made up in about this time

export class Monitor {
  #loader;
  #video = element("video", { playsinline: "", preload: "auto", "aria-label": "The clip's picture" });
  #message = element("span", { role: "alert" });
  #remedy;
  #wantedS = 0;
  #isPlaying = false;

  /**
   * @param {import("./film.js").FilmLoader} loader
   * @param {HTMLElement} [remedy] Shown when there is no film.
   */
  constructor(loader, remedy = element("span")) {
    this.#loader = loader;
    this.#remedy = remedy;
    this.element = element("div", { class: "ml-monitor", hidden: "" }, this.#video, this.#message, remedy);
    Object.assign(this.#video, { muted: true, title: "Double-click for the full screen" });
    for (const type of ["loadedmetadata", "seeked"]) this.#video.addEventListener(type, () => this.#steer());
    this.#video.addEventListener("error", () => this.#say("This browser could not play the picture."));
    this.#video.addEventListener("dblclick", (event) => {
      event.stopPropagation();
      if (document.fullscreenElement) document.exitFullscreen();
      else this.element.requestFullscreen();
    });
    loader.addEventListener("change", () => this.#refresh());
    this.#refresh();
  }

  /** Show the frame at a time. While the sound plays, call it for every frame of the screen. */
  follow(seconds, isPlaying) {
    this.#wantedS = seconds + INTO_FRAME_S;
    this.#isPlaying = isPlaying;
    this.#steer();
  }

  #refresh() {
    const { clip, film, failure } = this.#loader;
    this.element.hidden = !clip;
    this.#remedy.hidden = !failure;
    this.#say(film || !clip ? "" : failure || "Preparing the picture…");
    if (!film) this.#video.pause();
    else if (this.#video.error || this.#video.getAttribute("src") !== filmAddress(film))
      this.#video.src = filmAddress(film);
  }

  #say(text) {
    this.#message.textContent = text;
    this.#message.hidden = !text;
    this.#video.hidden = Boolean(text);
  }

  #steer() {
    const video = this.#video;
    if (video.hidden || !video.readyState || video.seeking) return;
    const wantedS = Math.min(this.#wantedS, video.duration);
    const isRunning = this.#isPlaying && wantedS < video.duration && !video.ended; // or it would start again
    const aheadS = video.currentTime - wantedS;
    if (!isRunning || aheadS > WAIT_S) video.pause();
    else if (video.paused) video.play().catch(() => {}); // refused when a pause overtakes it
    if (Math.abs(aheadS) > (this.#isPlaying ? JUMP_S : INTO_FRAME_S / 2)) video.currentTime = wantedS;
    else if (isRunning) video.playbackRate = Math.max(0.5, 1 - Math.round((10 * aheadS) / CATCH_UP_S) / 10);
  }
}
