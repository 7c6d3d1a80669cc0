/** @file Hearing the layout on `mini` while it is being edited. */

import { app } from "../../../scripts/app.js";
import { after } from "../host.js";
import { promptsFor } from "./graph_prompts.js";
import { SoundStream } from "./sound_stream.js";

/** Sends "move" for every frame of the playhead. Starting and stopping are announced by the store. */
export class Audition extends EventTarget {
  /** @type {?{scope: "section"|"song", text: string, startS: number, stream: SoundStream, prompt?: string}} */
  playing = null;

  #node;
  #store;

  /** @param {import("./store.js").Store} store */
  constructor(node, store) {
    super();
    this.#node = node;
    this.#store = store;
    store.addEventListener("change", () => this.playing?.text === store.text || this.stop());
    after(node, "onRemoved", () => this.stop());
  }

  /** The time in the layout that is being heard, or null. */
  get positionS() {
    const heardS = this.playing?.stream.heardS ?? null;
    return heardS === null ? null : this.playing.startS + heardS;
  }

  /** Play from the section at `first`: that one alone, or on to the end of the song. */
  play(scope, first) {
    const store = this.#store;
    const { text, place, layout } = store;
    const last = scope === "section" ? first : layout.sections.length - 1;
    const playing = { scope, text, startS: layout.sections[first].start };
    const request = this.#findPrompt(place).then(({ prompt, seed }) => {
      playing.prompt = prompt;
      store.announce();
      return { layout: text, prompt, first, last, seed };
    });
    playing.stream = new SoundStream(request, (problem) => {
      this.playing = null;
      if (problem) store.complain(problem);
      store.announce();
    });
    this.playing = playing;
    store.announce();
    this.#follow(playing);
  }

  stop() {
    this.playing?.stream.stop();
  }

  async #findPrompt(place) {
    const { output } = await app.graphToPrompt().catch(() => ({})); // a fault elsewhere in the graph is no matter here
    const { prompts, seed } = promptsFor(output, this.#node);
    const planned = this.#store.entries?.[place].prompt;
    const isOfList = prompts.length > 1 && planned !== undefined; // the list may have been reordered since its run
    return { prompt: isOfList ? planned : (prompts[place] ?? prompts.at(-1) ?? ""), seed };
  }

  #follow(playing) {
    if (this.playing !== playing) return;
    if (this.#node.graph?.rootGraph !== app.rootGraph) return this.stop(); // newer frontends keep the nodes of a tab that is left
    this.dispatchEvent(new Event("move"));
    requestAnimationFrame(() => this.#follow(playing));
  }
}
