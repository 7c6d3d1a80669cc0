/** @file The rows of controls around the timeline. Each function returns an element and the way to refresh it. */

import { button, captioned, element, icon, setChoices, setText, spoken, switcher } from "../dom.js";
import { clock, durationOf } from "../timeline/time.js";
import { ZOOM_STEP } from "./keys.js";

/** @typedef {import("./session.js").Session} Session */

const ICONS = {
  play: "M5 3v10l8-5z",
  stop: "M4 4h8v8H4z",
  undo: "M6 3 2.5 6.5 6 10M3 6.5h6.5a3.5 3.5 0 0 1 0 7H7",
  redo: "m10 3 3.5 3.5L10 10m3-3.5H6.5a3.5 3.5 0 0 0 0 7H9",
  in: "M7 12A5 5 0 1 0 7 2a5 5 0 0 0 0 10m3.6-1.4L14 14M5 7h4M7 5v4",
  out: "M7 12A5 5 0 1 0 7 2a5 5 0 0 0 0 10m3.6-1.4L14 14M5 7h4",
};

const row = (...children) => element("div", { class: "ml-row" }, ...children);
const group = (...children) => element("div", { class: "ml-group" }, ...children);
const spacer = () => element("span", { class: "ml-spacer" });

/** What applies to the layout as a whole. @param {Session} session */
export function layoutRow(session) {
  const { store } = session;
  const tabs = switcher("View", ["Timeline", "Text"], (tab) => session.view({ tab }));
  const undo = button(icon(ICONS.undo), "Undo (Ctrl+Z)", () => store.step("undo"));
  const redo = button(icon(ICONS.redo), "Redo (Ctrl+Y)", () => store.step("redo"));
  const clear = button("Clear", "Leave one plain section, with the tempo, key and metre", () => session.clear());
  const starts = group(
    button("New", "Start again from the layout of a new node", () => session.startAnew()),
    clear,
  );
  const convert = (to) => () => store.request("convert", to, ({ text }) => text === store.text || store.setText(text));
  const formats = group(
    button("As JSON", "Write the layout as tidy JSON", convert("json")),
    button("As the paper's text", "Times are rounded to whole seconds", convert("txt")),
  );
  const song = songFields(session);

  function refresh() {
    tabs.show(session.tab);
    undo.disabled = !store.can("undo");
    redo.disabled = !store.can("redo");
    clear.disabled = !store.layout;
    formats.hidden = session.tab !== "Text";
    song.element.hidden = !formats.hidden || !store.layout;
    if (!song.element.hidden) song.refresh();
  }
  return { element: row(tabs.element, group(undo, redo), starts, formats, song.element), refresh };
}

function playButton(session, scope, hint) {
  const control = button(icon(ICONS.play), "", () => session.togglePlay(scope));
  control.append(element("span", {}, scope));
  control.className = "ml-play";
  function refresh() {
    const isPlaying = session.audition.playing?.scope === scope;
    control.ariaLabel = isPlaying ? "Stop" : `Play the ${scope}`;
    control.title = isPlaying ? "Stop" : hint;
    control.querySelector("path").setAttribute("d", isPlaying ? ICONS.stop : ICONS.play);
  }
  return { element: control, refresh };
}

/** The commands of the timeline. @param {Session} session */
export function commandRow(session) {
  const { store } = session;
  const players = [
    playButton(session, "section", "Hear the selected section on mini (P)"),
    playButton(session, "song", "Hear the song on mini, from the section under the ruler's cursor (Shift+P)"),
  ];
  const remove = button("Delete", "Remove the section (Delete). With Shift, leave a rest.", (event) =>
    session.removeSection(event.shiftKey),
  );
  const sections = group(
    button("Add", "A new section after this one (A)", () => session.add()),
    button("Split", "Cut at the ruler's cursor, or in the middle (S)", () => session.split()),
    button("Duplicate", "Repeat the section, in its family (Ctrl+D)", () => session.duplicate()),
    remove,
  );
  const snap = element("select", { onchange: () => session.view({ snap: snap.value }) });
  const grid = group(
    captioned("Snap", snap),
    button("Quantise", "Move every boundary to the nearest snapping point (Q)", () => session.quantise()),
    button(icon(ICONS.out), "Zoom out (-)", () => session.view({ zoom: session.zoom / ZOOM_STEP })),
    button(icon(ICONS.in), "Zoom in (+)", () => session.view({ zoom: session.zoom * ZOOM_STEP })),
  );

  function refresh() {
    players.forEach((player) => player.refresh());
    remove.disabled = session.sections.length < 2;
    const musical = store.grid
      ? ["bar", "beat"]
      : [
          ["bar", "1 s"],
          ["beat", "0.1 s"],
        ];
    setChoices(snap, [...musical, ...(store.timebase ? ["frame"] : []), "off"], session.snap);
  }
  return { element: row(group(...players.map((player) => player.element)), sections, spacer(), grid), refresh };
}

/** Length, tempo, key and metre. @param {Session} session */
function songFields(session) {
  const { store } = session;
  const set = (field, value) => store.edit((layout) => (layout[field] = value || undefined));
  const length = element("input", {
    title: "Type a length to fit the form to it",
    onchange: () => session.fitTo(length.value),
  });
  const bpm = element("input", {
    placeholder: "auto",
    title: "Sections keep their times. Quantise moves them to the new bar lines.",
    onchange: () =>
      store.edit((layout) => {
        layout.bpm = Number(bpm.value) || bpm.value.trim() || undefined;
        if (layout.bpm) layout.time_signature ??= store.vocabulary.time_signature[0]; // or the bar lines could move later
      }),
  });
  const menus = ["key", "time_signature"].map((field) => {
    const menu = element("select", { onchange: () => set(field, menu.value) });
    return { field, menu };
  });

  function refresh() {
    setText(length, clock(durationOf(store.layout)));
    setText(bpm, store.layout.bpm ?? "");
    for (const { field, menu } of menus) {
      setChoices(menu, [["", "auto"], ...store.vocabulary[field]], store.layout[field] ?? "");
    }
  }
  const fields = [
    captioned("Song length", length, "ml-short"),
    captioned("BPM", bpm, "ml-short ml-shorter"),
    captioned("Key", menus[0].menu),
    captioned("Metre", menus[1].menu),
  ];
  return { element: element("div", { class: "ml-row ml-song" }, ...fields), refresh };
}

/** The selected role, whose values are also those that painting gives. @param {Session} session */
export function roleRow(session) {
  const name = element("b", { class: "ml-role-name" });
  const switchers = ["register", "density", "energy"].map((field) => {
    const choose = (word) => session.setBrush({ [field]: word });
    return { field, ...switcher(field, session.store.vocabulary[field], choose) };
  });
  const toggle = button("Remove", "In the selected section (Enter)", () => session.toggleRole());

  function refresh() {
    fieldRow.hidden = Boolean(session.accents.selected);
    name.textContent = session.lane === null ? "Brush" : spoken(session.lane);
    for (const { field, show } of switchers) show(session.brush[field]);
    toggle.textContent = session.role ? "Remove role" : "Add role";
    toggle.style.visibility = session.lane === null ? "hidden" : "";
  }
  const fields = switchers.map((each) =>
    element("div", { class: "ml-field" }, element("span", {}, each.field), each.element),
  );
  const fieldRow = element("div", { class: "ml-row ml-role" }, name, ...fields, spacer(), toggle);
  return { element: fieldRow, refresh };
}
