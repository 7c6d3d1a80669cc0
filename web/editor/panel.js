/** @file The editor as a whole: two views of one text, the controls around them and a status line. */

import { button, element, spoken } from "../dom.js";
import { isSameTime } from "../timeline/time.js";
import { inspector } from "./inspector.js";
import { followKeys } from "./keys.js";
import { accentRow, editorMonitor, pictureRow } from "./picture_fields.js";
import { followPointer } from "./pointer.js";
import { Stage } from "./stage.js";
import { textView } from "./text_view.js";
import { commandRow, layoutRow, roleRow } from "./toolbar.js";

function playingHint(prompt) {
  if (prompt === undefined) return "A sketch on mini.";
  return prompt
    ? `A sketch on mini of “${prompt}”.`
    : "A sketch on mini, without a prompt: the graph has none to read.";
}

function accentHint(session) {
  const { time, isSting } = session.accents.selected;
  const { played, checking } = session.store;
  const place = `${isSting ? "Sting" : "Hit"} at ${session.timeText(time)}`;
  const heard = played.find((accent) => isSameTime(accent.time_s, time));
  if (!checking && !heard) return `${place}: after the sting or the end, so it is not played.`;
  if (!checking && isSting && !heard.is_sting) return `${place}: too early to end the cue, so it plays as a hit.`;
  return `${place}. Drag it, or move it with Shift or Alt and the arrow keys. Enter names it; Delete removes it.`;
}

/** @param {import("./session.js").Session} session */
function hint(session) {
  const { tab, store, section, lane, role, audition } = session;
  if (audition.playing && session.isLocked)
    return "A sketch on mini, not the locked take. Run to hear your edit of that.";
  if (audition.playing) return playingHint(audition.playing.prompt);
  if (tab === "Text") return "The whole layout, as JSON or the paper's text.";
  if (!store.layout) return "Reading the layout…";
  if (session.remark) return session.remark;
  if (session.accents.selected) return accentHint(session);
  const place = `${section.id} ${section.label}, ${session.timeText(section.start)} to ${session.timeText(section.end)}`;
  const bentBpm = store.derived.get(section.id)?.bent_bpm;
  if (lane === null && bentBpm) return `${place}: not a whole number of beats, so it plays at ${bentBpm} bpm.`;
  if (lane === null)
    return `${place}. Drag edges and sections; click or drag in a lane to paint, right-click to erase.`;
  const playing = role ? `${role.register} register, ${role.density} density, ${role.energy} energy` : "silent";
  return `${place}: ${spoken(lane)}, ${playing}. Drag sideways to paint, right-click to erase.`;
}

/**
 * @param {import("./session.js").Session} session
 * @param {...HTMLElement} topRows
 */
export function editorPanel(session, ...topRows) {
  const { store } = session;
  const top = layoutRow(session);
  const stage = new Stage(session);
  const timeline = element("div", { class: "ml-view" });
  const text = textView(session);
  const status = element("div", { class: "ml-status", role: "status" });
  const steady = button("Steady the tempo", "Move boundaries onto beats, but for those on a cut, marker or hit", () =>
    session.steady(),
  );
  const foot = element("div", { class: "ml-foot" }, status, text.goToMistake, steady);
  const parts = [...topRows, top.element, timeline, text.element, foot];
  const panel = element("div", { class: "ml-panel ml-editor", tabindex: -1 }, ...parts);
  let controls;

  function refresh() {
    // A layout that cannot be drawn is shown as text, to be put right. Typing must not then flip the view back.
    if (!store.layout && !store.checking && session.tab === "Timeline") return session.view({ tab: "Text" });
    top.refresh();
    timeline.hidden = session.tab !== "Timeline";
    timeline.inert = !store.layout;
    panel.ariaBusy = String(store.checking);
    status.textContent = store.problem?.message ?? hint(session);
    status.classList.toggle("ml-problem", Boolean(store.problem));
    panel.dataset.timecode = Boolean(store.timebase) && session.unit === "timecode";
    steady.hidden =
      timeline.hidden || Boolean(store.mistake) || ![...store.derived.values()].some((each) => each.bent_bpm);
    text.refresh();
    if (timeline.hidden || !store.layout) return;
    if (!controls) {
      // They need the vocabulary, which is now at hand.
      controls = [commandRow, roleRow, accentRow, editorMonitor, inspector, pictureRow].map((make) => make(session));
      const [commands, role, accent, monitor, fields, picture] = controls.map((part) => part.element);
      fields.append(picture);
      timeline.append(commands, stage.element, role, accent, element("div", { class: "ml-desk" }, monitor, fields));
      stage.element.addEventListener("rename", () => accent.querySelector("[aria-label=Name]").select());
    }
    stage.draw();
    for (const part of controls) part.refresh();
  }

  // After a button the keys go on working on the timeline. A click by keyboard has no count, and keeps its focus.
  panel.addEventListener("click", (event) => {
    if (event.detail && event.target.closest("button") && !text.element.contains(document.activeElement))
      (timeline.hidden ? panel : stage.element).focus({ preventScroll: true });
  });
  const moveOn = ({ target }) => target === status || session.moveOn();
  for (const type of ["pointerdown", "input"]) panel.addEventListener(type, moveOn, { capture: true });
  followPointer(stage, session);
  followKeys(panel, stage.element, session);
  store.addEventListener("change", refresh);
  return panel;
}
