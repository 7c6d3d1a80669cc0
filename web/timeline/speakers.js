/** @file The page's one sound: a take in a preview, or a layout in an editor. */

export const SAMPLE_RATE = 48000; // that of both models, so that no seam is resampled

let context;
let playing = null;

/**
 * Stop whatever else is playing. Call it from a click or a key, or the browser keeps the sound off.
 * @param {{stop: () => void}} sound
 * @returns {AudioContext}
 */
export function takeSpeakers(sound) {
  playing?.stop();
  playing = sound;
  context ??= new AudioContext({ sampleRate: SAMPLE_RATE });
  context.resume();
  return context;
}

/** The context's time of what is heard now. Wireless headphones are several frames of the picture behind it. */
export const heardTime = () => context.currentTime - (context.outputLatency ?? 0);
