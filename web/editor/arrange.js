/** @file What the mouse does to the order and times of sections. Each function changes the list that it is given. */

import { toMilliseconds } from "../timeline/time.js";

/** @typedef {import("../server.js").Section} Section */

export const SHORTEST_S = 0.1;

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

export const touches = (before, next) => Boolean(before && next) && Math.abs(next.start - before.end) < 0.001;

function freeName(prefix, taken) {
  let number = 0;
  while (taken.includes(`${prefix}${number}`)) number += 1;
  return `${prefix}${number}`;
}

function shift(sections, seconds) {
  for (const section of sections) {
    section.start = toMilliseconds(section.start + seconds);
    section.end = toMilliseconds(section.end + seconds);
  }
}

/** Remove the fields that speak of other sections, so that they are derived again. */
function forgetRelations(section) {
  for (const field of ["variation", "family_role"]) delete section[field];
}

/**
 * Move the start or end of a section as far towards `time` as its neighbours allow.
 * @param {Section[]} sections
 * @param {"start"|"end"} edge
 * @param {"roll"|"ripple"|"part"} mode Roll takes the touching edge along, ripple all that follows; part opens a rest.
 * @param {number} shortestS No section is made shorter than this.
 */
export function moveEdge(sections, index, edge, time, mode, shortestS = SHORTEST_S) {
  const [before, section, next] = [sections[index - 1], sections[index], sections[index + 1]];
  if (edge === "start" && touches(before, section)) return moveEdge(sections, index - 1, "end", time, mode, shortestS);
  const latestStart = ({ start, end }) => Math.max(start, end - shortestS);
  const within = (low, high) => toMilliseconds(clamp(time, low, high));

  if (edge === "start") {
    const start = Math.max(before?.end ?? 0, within(0, mode === "ripple" ? Infinity : latestStart(section)));
    if (mode === "ripple") shift(sections.slice(index), start - section.start);
    section.start = start;
    return;
  }
  const earliest = Math.min(section.end, section.start + shortestS);
  const joined = touches(section, next);
  if (mode === "ripple") {
    const end = within(earliest, Infinity);
    shift(sections.slice(index + 1), end - section.end);
    section.end = end;
    if (joined) next.start = end;
  } else if (joined) {
    const boundary = within(earliest, latestStart(next));
    next.start = mode === "part" ? Math.max(next.start, boundary) : boundary;
    section.end = mode === "part" ? Math.min(section.end, boundary) : boundary;
  } else {
    section.end = Math.min(next?.start ?? Infinity, within(earliest, Infinity));
  }
}

/** Move a section to another place in the order. Every section keeps its length, and every rest its place. */
export function reorder(sections, from, to) {
  const restsS = sections.map((section, index) => Math.max(0, section.start - (sections[index - 1]?.end ?? 0)));
  sections.splice(to, 0, ...sections.splice(from, 1));
  let time = 0;
  sections.forEach((section, index) => {
    shift([section], time + restsS[index] - section.start);
    time = section.end;
  });
}

/** A new section with the label and roles of `model`, put at `index`. */
export function insert(sections, index, { label, roles }, start, end) {
  const id = freeName(
    "s",
    sections.map((section) => section.id),
  );
  sections.splice(index, 0, { id, start, end: toMilliseconds(end), label, roles: [...roles] });
  return sections[index];
}

/** A new section after the one at `index`, as long as it and with its roles. What follows moves back. */
export function addAfter(sections, index) {
  const model = sections[index];
  const lengthS = model.end - model.start;
  const joined = touches(model, sections[index + 1]);
  shift(sections.slice(index + 1), lengthS);
  const added = insert(sections, index + 1, model, model.end, model.end + lengthS);
  if (joined) sections[index + 2].start = added.end;
  return added;
}

/** As `addAfter`, but a repeat: it has the section's family, texture and words. */
export function duplicate(sections, index) {
  const { texture, prompt, lyrics } = sections[index];
  joinFamily(sections, Object.assign(addAfter(sections, index), { texture, prompt, lyrics }), sections[index]);
}

/** Put `section` in the family of `relative`, which gets one if it has none. Without a relative it leaves its own. */
export function joinFamily(sections, section, relative) {
  if (relative && !sections.some((other) => other !== relative && other.family && other.family === relative.family)) {
    relative.family ??= freeName(
      "fam_",
      sections.map((other) => other.family),
    );
    forgetRelations(relative);
  }
  section.family = relative?.family;
  forgetRelations(section);
}

/** Remove a section. What follows moves up, or with `leaveRest` stays. */
export function remove(sections, index, leaveRest) {
  const [{ start, end }] = sections.splice(index, 1);
  if (!leaveRest) shift(sections.slice(index), start - end);
}

/** Close what rounding to the millisecond leaves between neighbours, which would be a rest or an overlap. */
export function closeSeams(sections) {
  sections.slice(1).forEach((section, index) => {
    if (Math.abs(section.start - sections[index].end) < 0.0015) section.start = sections[index].end;
  });
}

/** Move each edge to the nearest multiple of `stepS`. Every section keeps one step at least. */
export function quantise(sections, stepS) {
  let steps = 0;
  for (const section of sections) {
    const first = Math.max(steps, Math.round(section.start / stepS));
    steps = Math.max(first + 1, Math.round(section.end / stepS));
    Object.assign(section, { start: toMilliseconds(first * stepS), end: toMilliseconds(steps * stepS) });
  }
}
