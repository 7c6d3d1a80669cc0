/** @file Showing times and placing them on a timeline. Times are seconds, to the millisecond. */

export const toMilliseconds = (seconds) => Math.round(seconds * 1000) / 1000;

/** "0:42", or "0:07.111". */
export function clock(seconds) {
  const milliseconds = Math.round(seconds * 1000);
  const rest = (milliseconds % 60000) / 1000;
  return `${Math.floor(milliseconds / 60000)}:${rest < 10 ? "0" : ""}${rest}`;
}

/** A length in bars, to two decimals. */
export const inBars = (seconds, grid) => Math.round((100 * seconds) / grid.bar_s) / 100;

/** "8 bars", or without a tempo "16 s". */
export function lengthText(seconds, grid) {
  if (!grid) return `${toMilliseconds(seconds)} s`;
  return `${inBars(seconds, grid)} ${inBars(seconds, grid) === 1 ? "bar" : "bars"}`;
}

export const durationOf = (layout) => Math.max(...layout.sections.map((section) => section.end));

export const percent = (seconds, spanS) => `${(100 * seconds) / spanS}%`;

/** The style that puts an element over a section, on a track that shows `spanS` seconds. */
export function over({ start, end }, spanS) {
  return { left: percent(start, spanS), width: percent(Math.max(0, end - start), spanS) };
}

/** The time under the pointer. Both measures are in screen pixels, so the canvas's zoom drops out. */
export function timeAt(event, track, spanS) {
  const { left, width } = track.getBoundingClientRect();
  return ((event.clientX - left) / width) * spanS;
}
