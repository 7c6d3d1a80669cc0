/** @file Playing one take at a time. Web Audio, unlike an audio element, loops without a gap and stops on the sample. */

import { api } from "../../../scripts/api.js";
import { heardTime, takeSpeakers } from "../timeline/speakers.js";

let context;
let decoded = { url: null, buffer: null };
let current = null;

function decode({ filename, subfolder, type }) {
  const url = `/view?${new URLSearchParams({ filename, subfolder, type })}`;
  if (decoded.url !== url) {
    const buffer = api.fetchApi(url).then(async (response) => {
      if (!response.ok) throw new Error("The audio is gone; ComfyUI clears previews when it restarts. Run again.");
      return context.decodeAudioData(await response.arrayBuffer());
    });
    buffer.catch(() => (decoded.url = null));
    decoded = { url, buffer };
  }
  return decoded.buffer;
}

/** One stretch of playing. Starting one stops any other on the page. */
export class Playback {
  #source = null;
  #startedAtS = 0;
  #volume;
  #fromS;
  #onEnd;

  /**
   * @param {{filename: string, subfolder: string, type: string, loop: boolean, loop_s: ?number[]}} take
   * @param {Object} options
   * @param {number} options.fromS
   * @param {number} [options.toS] Without it the take plays to its end, and a loop or a loop region goes round.
   * @param {number} options.gain
   * @param {(ending: {finished?: boolean, error?: Error}) => void} options.onEnd
   */
  constructor(take, { fromS, toS, gain, onEnd }) {
    context = takeSpeakers(this);
    current = this;
    this.#fromS = fromS;
    this.#onEnd = onEnd;
    this.#volume = new GainNode(context, { gain });
    this.#start(take, toS).catch((error) => this.stop({ error }));
  }

  /** False while the audio is being fetched. */
  get hasStarted() {
    return this.#source !== null;
  }

  get positionS() {
    if (!this.#source) return this.#fromS;
    const { loop, loopStart, loopEnd, buffer } = this.#source;
    const seconds = this.#fromS + Math.max(0, heardTime() - this.#startedAtS);
    if (!loop || seconds < loopEnd) return Math.min(seconds, buffer.duration);
    return loopStart + ((seconds - loopStart) % (loopEnd - loopStart));
  }

  setGain(gain) {
    this.#volume.gain.setTargetAtTime(gain, context.currentTime, 0.02);
  }

  stop(ending = {}) {
    if (current !== this) return;
    current = null;
    this.#source?.stop();
    this.#volume.disconnect();
    this.#onEnd(ending);
  }

  async #start(take, toS) {
    const buffer = await decode(take);
    if (current !== this) return;
    const [loopStart, loopEnd] = take.loop ? [0, buffer.duration] : (take.loop_s ?? [0, 0]);
    const loop = toS === undefined && this.#fromS < loopEnd;
    this.#source = new AudioBufferSourceNode(context, { buffer, loop, loopStart, loopEnd });
    this.#source.addEventListener("ended", () => this.stop({ finished: true }));
    this.#source.connect(this.#volume).connect(context.destination);
    this.#source.start(0, this.#fromS, toS === undefined ? undefined : toS - this.#fromS);
    this.#startedAtS = context.currentTime;
  }
}
