/** @file The fields of the selected hit, and those of the picture. Each function returns an element and its refresh. */

import { button, captioned, element, setText, switcher } from "../dom.js";
import { chooseFile, upload } from "../files/loading.js";
import { Monitor } from "../picture/monitor.js";

/** @typedef {import("./session.js").Session} Session */

export const TIME_HINT = "Seconds, m:ss or 'bar 9'. With a frame rate, also 'frame 516' or timecode";

/** It takes the place of the role's row while a hit is selected. @param {Session} session */
export function accentRow(session) {
  const { accents, store } = session;
  let typing = {};
  const kind = switcher("Accent", ["hit", "sting"], (word) => accents.change({ isSting: word === "sting" }));
  const time = element("input", { title: TIME_HINT, onchange: () => accents.setTime(time.value.trim()) });
  const name = element("input", {
    placeholder: "Such as: door slams",
    maxlength: store.vocabulary.max_marker_name,
    onfocus: () => (typing = {}),
    oninput: () => accents.change({ name: name.value }, { gesture: typing }),
  });
  const remove = button("Remove", "Remove it (Delete)", () => accents.remove());
  const fields = [captioned("Time", time, "ml-short ml-moment"), captioned("Name", name, "ml-spacer")];
  const row = element("div", { class: "ml-row ml-accent" }, kind.element, ...fields, remove);

  function refresh() {
    const { selected } = accents;
    row.hidden = !selected;
    if (!selected) return;
    kind.show(selected.isSting ? "sting" : "hit");
    setText(time, session.fieldText(selected.time));
    setText(name, selected.name);
  }
  return { element: row, refresh };
}

function clipButton(session, face, hint) {
  const attach = async (file) => {
    const clip = await upload(file);
    if (!clip) return;
    const trim = /#t=[\d.,]+$/.exec(session.picture.failure && session.picture.clip)?.[0] ?? ""; // of the missing one
    session.store.edit((layout) => (layout.clip = clip + trim));
    session.picture.reload();
  };
  return button(face, hint, () => chooseFile("video/*,.mkv,.mxf", attach));
}

/** The frame rate and the timecode of the start, once there is a use for them. @param {Session} session */
export function pictureRow(session) {
  const { store } = session;
  const box = (field, placeholder, title) => {
    const set = (layout) => (layout[field] = Number(input.value) || input.value.trim() || undefined);
    const input = element("input", { placeholder, title, onchange: () => store.edit(set) });
    return input;
  };
  let isWanted = false; // once it is, the row stays, or it would go as the user reaches for it
  const fps = box("fps", "none", "Such as 24, 25 or 29.97. Sections and hits keep their times in seconds.");
  const start = box("start_timecode", "00:00:00:00", "Such as 01:00:00:00, or 01:00:00;00 for drop-frame");
  const note = element("span", { class: "ml-faint ml-clip-name" });
  const row = element(
    "div",
    { class: "ml-row ml-picture" },
    captioned("Frame rate", fps, "ml-short"),
    captioned("First timecode", start, "ml-short ml-moment"),
    clipButton(session, "Clip…", "Upload a video, to see it with this layout. The cuts stay as they are."),
    note,
  );

  function refresh() {
    const { layout } = store;
    const isAsking = !layout.fps && (session.unit !== "time" || /frame rate/.test(store.problem?.message));
    isWanted ||= isAsking;
    row.hidden = !(isWanted || layout.clip || layout.fps || layout.start_timecode);
    note.textContent = isAsking ? "Frames and timecode need a frame rate." : (layout.clip ?? "");
    setText(fps, layout.fps ?? "");
    setText(start, layout.start_timecode ?? "");
  }
  return { element: row, refresh };
}

/** It shows the frame that is heard, or else that of the cursor, the selected hit or section. @param {Session} session */
export function editorMonitor(session) {
  const remedy = clipButton(session, "Choose the clip…", "Upload the video that this layout was made for");
  const monitor = new Monitor(session.picture, remedy);
  function refresh() {
    const heardS = session.audition.positionS;
    monitor.follow(heardS ?? session.pointedS, heardS !== null);
  }
  session.audition.addEventListener("move", refresh);
  return { element: monitor.element, refresh };
}
