/** @file The keyboard. docs/editor.md lists the keys. */

import { claimKey } from "../host.js";
import { delayQueueing } from "./queueing.js";

export const ZOOM_STEP = 1.5;
/** ComfyUI's, which take the workflow as it is: queue, queue first and save. */
const LEAVING_CHORDS = ["Ctrl+Enter", "Ctrl+Shift+Enter", "Ctrl+s"];

/** Such as "Ctrl+Shift+z". Command counts as Ctrl, and a letter of another script as the Latin one on its key. */
function chordOf({ key, code, ctrlKey, metaKey, altKey, shiftKey }) {
  const isForeign = /^[^\p{ASCII}]$/u.test(key) && code.startsWith("Key");
  const name = key.length === 1 ? (isForeign ? code.slice(3) : key).toLowerCase() : key;
  const isShifted = shiftKey && /^[a-z]/i.test(name); // on many keyboards "+" and the digits need Shift
  return [(ctrlKey || metaKey) && "Ctrl", altKey && "Alt", isShifted && "Shift", name].filter(Boolean).join("+");
}

/** @param {import("./session.js").Session} session */
function timelineKeys(session) {
  const moveLane = (rows) => {
    if (session.lane === null && rows < 0) return session.accents.selectNext();
    const lanes = [null, ...session.lanes];
    const at = Math.max(0, Math.min(lanes.length - 1, lanes.indexOf(session.lane) + rows));
    session.select(session.index, lanes[at]);
  };
  const moveTo = (index) => {
    session.cursorS = null;
    session.select(index, session.lane);
  };
  const cycle = (field) => () => {
    const words = session.store.vocabulary[field];
    session.setBrush({ [field]: words[(words.indexOf(session.brush[field]) + 1) % words.length] });
  };
  const toggle = () => session.lane !== null && session.toggleRole();
  const remove = (leaveRest) => () =>
    session.lane === null ? session.removeSection(leaveRest) : session.role && toggle();
  const stepFrame = (frames) => () =>
    session.pointAt(session.snapped(session.pointedS + frames * session.frameS, session.frameS));
  const zoomBy = (factor) => () => session.view({ zoom: session.zoom * factor });
  return {
    ArrowLeft: () => moveTo(session.index - 1),
    ArrowRight: () => moveTo(session.index + 1),
    Home: () => moveTo(0),
    End: () => moveTo(Infinity),
    ArrowUp: () => moveLane(-1),
    ArrowDown: () => moveLane(1),
    "Shift+ArrowLeft": () => session.lengthen(-1),
    "Shift+ArrowRight": () => session.lengthen(1),
    "Alt+ArrowLeft": () => session.moveBy(-1),
    "Alt+ArrowRight": () => session.moveBy(1),
    Enter: toggle,
    " ": () => (session.lane === null ? session.togglePlay(session.audition.playing?.scope ?? "section") : toggle()),
    p: () => session.togglePlay("section"),
    "Shift+p": () => session.togglePlay("song"),
    Delete: remove(false),
    Backspace: remove(false),
    "Shift+Delete": remove(true),
    "Shift+Backspace": remove(true),
    a: () => session.add(),
    s: () => session.split(),
    "Ctrl+d": () => session.duplicate(),
    q: () => session.quantise(),
    h: () => session.accents.add(),
    "Shift+h": () => session.accents.placeSting(),
    ",": stepFrame(-1),
    ".": stepFrame(1),
    PageUp: () => session.pointAtNext(-1),
    PageDown: () => session.pointAtNext(1),
    r: cycle("register"),
    d: cycle("density"),
    e: cycle("energy"),
    "+": zoomBy(ZOOM_STEP),
    "=": zoomBy(ZOOM_STEP),
    "-": zoomBy(1 / ZOOM_STEP),
    0: zoomBy(0),
  };
}

/** These replace the timeline's while a hit is selected. */
function accentKeys(session, timeline) {
  const { accents } = session;
  const beatS = () => session.store.grid?.beat_s ?? session.stepS;
  const leave = () => session.select(session.index);
  return {
    ArrowLeft: () => accents.selectNext(-1),
    ArrowRight: () => accents.selectNext(1),
    ArrowDown: leave,
    Escape: leave,
    "Shift+ArrowLeft": () => accents.nudge(-1, beatS()),
    "Shift+ArrowRight": () => accents.nudge(1, beatS()),
    "Alt+ArrowLeft": () => accents.nudge(-1, session.frameS),
    "Alt+ArrowRight": () => accents.nudge(1, session.frameS),
    Enter: () => timeline.dispatchEvent(new Event("rename")),
    ...Object.fromEntries(
      ["Delete", "Backspace", "Shift+Delete", "Shift+Backspace"].map((key) => [key, () => accents.remove()]),
    ),
  };
}

/** Undo works everywhere in `panel` but in text boxes, which have their own. The other keys work on the timeline. */
export function followKeys(panel, timeline, session) {
  const step = (direction) => () => session.store.step(direction);
  const history = { "Ctrl+z": step("undo"), "Ctrl+Shift+z": step("redo"), "Ctrl+y": step("redo") };
  const onTimeline = { ...history, ...timelineKeys(session) };
  const onAccent = { ...onTimeline, ...accentKeys(session, timeline) };
  const keysOf = (target) => {
    if (target === timeline) return session.accents.selected ? onAccent : onTimeline;
    if (target.matches(".ml-accent input")) return { Enter: () => timeline.focus(), Escape: () => timeline.focus() };
    return target.matches("input, textarea") ? {} : history;
  };
  const commit = (field) => {
    field.blur();
    field.focus();
    delayQueueing(new Promise((resolve) => setTimeout(() => resolve(session.store.complaint))));
  };
  panel.addEventListener("keydown", (event) => {
    if (event.target.matches("input") && LEAVING_CHORDS.includes(chordOf(event))) commit(event.target);
    const command = keysOf(event.target)[chordOf(event)];
    if (command) {
      claimKey(event);
      session.moveOn();
      command();
    } else if (!event.ctrlKey && !event.metaKey) {
      event.stopPropagation(); // Ctrl+Enter and Ctrl+S still queue and save
    }
  });
}
