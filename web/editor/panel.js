/** @file The editor as a whole: two views of one text, the controls around them and a status line. */

import { element, setText, spoken } from "../dom.js";
import { clock } from "../timeline/time.js";
import { inspector } from "./inspector.js";
import { followKeys } from "./keys.js";
import { followPointer } from "./pointer.js";
import { Stage } from "./stage.js";
import { commandRow, roleRow, songRow } from "./toolbar.js";

/** @param {import("./session.js").Session} session */
function hint({ tab, store, section, lane, role }) {
  if (tab === "Text") return "JSON or the paper's text. This is the whole value of the node.";
  if (!store.layout) return "Reading the layout…";
  const place = `${section.id} ${section.label}, ${clock(section.start)} to ${clock(section.end)}`;
  if (lane === null)
    return `${place}. Drag edges and sections; click or drag in a lane to paint, right-click to erase.`;
  const playing = role ? `${role.register} register, ${role.density} density, ${role.energy} energy` : "silent";
  return `${place}: ${spoken(lane)}, ${playing}. Drag sideways to paint, right-click to erase.`;
}

/**
 * @param {import("./session.js").Session} session
 * @param {HTMLElement} banner Shown beside the song's tempo and key.
 */
export function editorPanel(session, banner) {
  const { store } = session;
  const commands = commandRow(session);
  const stage = new Stage(session);
  const timeline = element("div", { class: "ml-view" });
  const song = songRow(session);
  let typing = {};
  const text = element("textarea", {
    class: "ml-text",
    spellcheck: "false",
    "aria-label": "Layout text",
    onfocus: () => (typing = {}),
    oninput: () => store.setText(text.value, { gesture: typing }),
  });
  const status = element("div", { class: "ml-status", role: "status" });
  const songLine = element("div", { class: "ml-row" }, song.element, banner);
  const parts = [commands.element, songLine, timeline, text, status];
  const panel = element("div", { class: "ml-panel ml-editor", tabindex: -1 }, ...parts);
  let details;

  function refresh() {
    commands.refresh();
    // A layout that cannot be drawn is shown as text, to be put right. Typing must not then flip the view back.
    if (!store.layout && !store.checking && session.tab === "Timeline") return session.view({ tab: "Text" });
    text.hidden = session.tab !== "Text";
    timeline.hidden = !text.hidden;
    song.element.hidden = timeline.hidden || !store.layout;
    timeline.inert = !store.layout;
    panel.ariaBusy = String(store.checking);
    status.textContent = store.problem?.message ?? hint(session);
    status.classList.toggle("ml-problem", Boolean(store.problem));
    setText(text, store.text);
    if (song.element.hidden) return;
    if (!details) {
      details = [roleRow(session), inspector(session)]; // they are made of the vocabulary, which has arrived by now
      timeline.append(stage.element, ...details.map((part) => part.element));
    }
    stage.draw();
    for (const part of [song, ...details]) part.refresh();
  }

  // After a button the keys go on working on the timeline. A click by keyboard has no count, and keeps its focus.
  panel.addEventListener("click", (event) => {
    if (event.detail && event.target.closest("button"))
      (timeline.hidden ? panel : stage.element).focus({ preventScroll: true });
  });
  followPointer(stage, session);
  followKeys(panel, stage.element, session);
  store.addEventListener("change", refresh);
  return panel;
}
