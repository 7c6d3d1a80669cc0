/** @file The editor as a whole: two views of one text, the controls around them and a status line. */

import { element, spoken } from "../dom.js";
import { clock } from "../timeline/time.js";
import { inspector } from "./inspector.js";
import { followKeys } from "./keys.js";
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

/** @param {import("./session.js").Session} session */
function hint({ tab, store, section, lane, role, audition }) {
  if (audition.playing) return playingHint(audition.playing.prompt);
  if (tab === "Text") return "The whole layout, as JSON or the paper's text.";
  if (!store.layout) return "Reading the layout…";
  const place = `${section.id} ${section.label}, ${clock(section.start)} to ${clock(section.end)}`;
  if (lane === null)
    return `${place}. Drag edges and sections; click or drag in a lane to paint, right-click to erase.`;
  const playing = role ? `${role.register} register, ${role.density} density, ${role.energy} energy` : "silent";
  return `${place}: ${spoken(lane)}, ${playing}. Drag sideways to paint, right-click to erase.`;
}

/**
 * @param {import("./session.js").Session} session
 * @param {HTMLElement} sourceRow Shown at the top.
 */
export function editorPanel(session, sourceRow) {
  const { store } = session;
  const top = layoutRow(session);
  const stage = new Stage(session);
  const timeline = element("div", { class: "ml-view" });
  const text = textView(session);
  const status = element("div", { class: "ml-status", role: "status" });
  const foot = element("div", { class: "ml-foot" }, status, text.goToMistake);
  const parts = [sourceRow, top.element, timeline, text.element, foot];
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
    text.refresh();
    if (timeline.hidden || !store.layout) return;
    if (!controls) {
      controls = [commandRow(session), roleRow(session), inspector(session)]; // they need the vocabulary, now at hand
      const [above, ...below] = controls.map((part) => part.element);
      timeline.append(above, stage.element, ...below);
    }
    stage.draw();
    for (const part of controls) part.refresh();
  }

  // After a button the keys go on working on the timeline. A click by keyboard has no count, and keeps its focus.
  panel.addEventListener("click", (event) => {
    if (event.detail && event.target.closest("button") && !text.element.contains(document.activeElement))
      (timeline.hidden ? panel : stage.element).focus({ preventScroll: true });
  });
  const moveOn = ({ target }) => target === status || store.complain(null);
  for (const type of ["pointerdown", "input"]) panel.addEventListener(type, moveOn, { capture: true });
  followPointer(stage, session);
  followKeys(panel, stage.element, session);
  store.addEventListener("change", refresh);
  return panel;
}
