/** @file The small copy of a layout's clip that the page can play. nodes/clips.py makes it. */

import { api } from "../../../scripts/api.js";
import { after } from "../host.js";
import { ask } from "../server.js";

/** @typedef {{filename: string, duration_s: number, aspect: number}} Film */

/** Sends "change" when there is something else to show. */
export class FilmLoader extends EventTarget {
  /** The layout's name for the clip. */
  clip = "";
  /** @type {?Film} */
  film = null;
  /** Why there is no film. Empty while it is being made. */
  failure = "";

  #asked = null;

  show(clip) {
    if (clip === this.clip) return;
    Object.assign(this, { clip, film: null, failure: "" });
    this.reload();
  }

  /** Look again, for as long as the node is there: a run may follow an upload, and a restart clears the films. */
  keepFresh(node) {
    const reload = () => this.clip && this.reload();
    for (const type of ["execution_start", "reconnected"]) {
      api.addEventListener(type, reload);
      after(node, "onRemoved", () => api.removeEventListener(type, reload));
    }
  }

  async reload() {
    const asked = (this.#asked = this.clip ? ask("film", this.clip) : {});
    this.dispatchEvent(new Event("change"));
    const { film = null, error } = await asked;
    if (asked !== this.#asked) return;
    Object.assign(this, { film, failure: error?.message ?? "" });
    this.dispatchEvent(new Event("change"));
  }
}

export const filmAddress = ({ filename }) => api.apiURL(`/view?${new URLSearchParams({ filename, type: "temp" })}`);

export const stillAddress = ({ filename }, seconds) =>
  api.apiURL(`/musiclayout/still?${new URLSearchParams({ filename, at: seconds.toFixed(3) })}`);
