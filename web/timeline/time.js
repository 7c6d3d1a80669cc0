/** @file Showing times and placing them on a timeline. Times are seconds, to the millisecond. */

export const toMilliseconds = (seconds) => Math.round(seconds * 1000) / 1000;

/** "0:42", or "0:07.111". */
export function clock(seconds) {
  const milliseconds = Math.round(seconds * 1000);
  const rest = (milliseconds % 60000) / 1000;
  return `${Math.floor(milliseconds / 60000)}:${rest < 10 ? "0" : ""}${rest}`;
}

/** Two times that differ only by their rounding. */
export const isSameTime = (a, b) => Math.abs(a - b) < 0.002;

/**
 * "01:00:21:12", or with drop-frame numbering "01:00:21;12".
 * @param {import("../server.js").Timebase} timebase
 */
export function timecode(seconds, { fps, first_frame: firstFrame, is_drop_frame: drops }) {
  const base = Math.round(fps);
  const skipped = drops ? base / 15 : 0; // numbers, at the start of each minute but every tenth
  const [minute, tenMinutes] = [60 * base - skipped, 600 * base - 9 * skipped];
  const count = firstFrame + Math.round(seconds * fps);
  const skips = 9 * Math.floor(count / tenMinutes) + Math.floor(Math.max(0, (count % tenMinutes) - skipped) / minute);
  const number = count + skipped * skips;
  const whole = Math.floor(number / base);
  const parts = [whole / 3600, (whole / 60) % 60, whole % 60, number % base];
  const [hours, minutes, secs, frames] = parts.map((part) => String(Math.floor(part)).padStart(2, "0"));
  return `${hours}:${minutes}:${secs}${drops ? ";" : ":"}${frames}`;
}

/** A layout's hits or markers. One without a name is written as its time. @returns {{time: number, name: string}[]} */
export const markersOf = (written = []) => written.map((each) => ({ time: each.time ?? each, name: each.name ?? "" }));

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
