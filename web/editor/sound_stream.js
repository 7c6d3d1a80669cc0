/** @file Sound that is played while the server is still making it. nodes/audition.py is the other end. */

import { api } from "../../../scripts/api.js";
import { SAMPLE_RATE, heardTime, takeSpeakers } from "../timeline/speakers.js";

const MAX_CHUNKS = 5; // scheduled at a time, of up to four seconds each
const LEAD_SAMPLES = 1024;

/** Web Audio plays it: ComfyUI's content security policy can forbid an audio element a `blob:` address. */
export class SoundStream {
  #context;
  #socket;
  #onEnd;
  /** @type {{source: AudioBufferSourceNode, at: number, offset: number}[]} Times are in samples. */
  #chunks = [];
  #nReceived = 0;
  #freeAt = 0;
  /** @type {"waiting"|"idle"|"complete"|"stopped"} */
  #state = "waiting";

  /**
   * @param {Promise<Object>} request
   * @param {(problem: ?import("../server.js").Problem) => void} onEnd
   */
  constructor(request, onEnd) {
    this.#context = takeSpeakers(this);
    this.#onEnd = onEnd;
    const address = new URL(api.apiURL("/musiclayout/audition"), location.href);
    this.#socket = Object.assign(new WebSocket(address.href.replace("http", "ws")), { binaryType: "arraybuffer" });
    this.#socket.addEventListener("open", async () => this.#socket.send(JSON.stringify(await request)));
    this.#socket.addEventListener("message", ({ data }) => this.#receive(data));
    this.#socket.addEventListener("close", () => {
      if (this.#state !== "complete") this.stop({ message: "Playing stopped, because ComfyUI did not answer." });
    });
  }

  /** How much has been heard. Null before the first sound. */
  get heardS() {
    if (!this.#nReceived) return null;
    const [chunk] = this.#chunks;
    if (!chunk) return this.#nReceived / SAMPLE_RATE;
    const waitS = Math.max(0, chunk.at / SAMPLE_RATE - this.#context.currentTime); // if the chunk came late
    return Math.max(0, (chunk.offset - chunk.at) / SAMPLE_RATE + heardTime() + waitS);
  }

  stop(problem = null) {
    if (this.#state === "stopped") return;
    this.#state = "stopped";
    this.#socket.close();
    this.#chunks.forEach(({ source }) => source.stop());
    this.#onEnd(problem);
  }

  #receive(data) {
    if (typeof data === "string") return this.stop(JSON.parse(data));
    this.#state = data.byteLength ? "idle" : "complete";
    if (data.byteLength) this.#schedule(new Int16Array(data));
    this.#goOn();
  }

  #schedule(samples) {
    const length = samples.length / 2;
    const buffer = new AudioBuffer({ numberOfChannels: 2, length, sampleRate: SAMPLE_RATE });
    for (const side of [0, 1]) {
      const channel = buffer.getChannelData(side);
      for (let at = 0; at < length; at++) channel[at] = samples[side * length + at] / 2 ** 15;
    }
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    const at = Math.max(this.#freeAt, Math.round(this.#context.currentTime * SAMPLE_RATE) + LEAD_SAMPLES);
    source.addEventListener("ended", () => {
      this.#chunks.shift();
      this.#goOn();
    });
    source.connect(this.#context.destination);
    source.start(at / SAMPLE_RATE);
    this.#chunks.push({ source, at, offset: this.#nReceived });
    this.#nReceived += length;
    this.#freeAt = at + length;
  }

  #goOn() {
    if (this.#state === "complete" && !this.#chunks.length) this.stop();
    if (this.#state !== "idle" || this.#chunks.length >= MAX_CHUNKS) return;
    this.#state = "waiting";
    this.#socket.send("more");
  }
}
