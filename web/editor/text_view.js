/** @file The layout as text, with line numbers and the way to a mistake. */

import { button, element, setText, updateChildren } from "../dom.js";

const MAX_NUMBERED_LINES = 5000;

/** The offset in `text` of a mistake in its syntax, or else of the faulty section or the word quoted from it. */
function offsetOf({ message, section, position }, text) {
  if (position) {
    const [line, column] = position;
    const lines = text.split("\n", line);
    lines.push([...lines.pop()].slice(0, column - 1).join("")); // the server counts an emoji as one
    return lines.join("\n").length;
  }
  const ids = [...text.matchAll(/"id"\s*:\s*"([^"]*)"/g)];
  const at = ids.findLastIndex(([, id]) => id === section);
  if (at < 0) return null;
  const word = text.slice(0, ids[at + 1]?.index).indexOf(/'([^']+)'/.exec(message)?.[1], ids[at].index);
  return word < 0 ? ids[at].index : word;
}

/** @param {import("./session.js").Session} session */
export function textView(session) {
  const { store } = session;
  const lines = element("div", { "aria-hidden": "true" });
  let typing = {};
  let offset = null;
  /** The text as it was last typed. The caret goes by itself only to a mistake in a text that came whole. */
  let typed = null;
  let isReplacing = false;
  const area = element("textarea", {
    spellcheck: "false",
    "aria-label": "Layout text",
    onfocus: () => (typing = {}),
    onbeforeinput: () => (isReplacing = area.selectionEnd - area.selectionStart === area.value.length),
    oninput: () => {
      typed = isReplacing && area.value.length > 1 ? null : area.value;
      store.setText(area.value, { gesture: typing });
    },
  });
  const view = element("div", { class: "ml-text" }, element("div", { class: "ml-page" }, lines, area));

  function placeCaret(isFocusing) {
    if (isFocusing) area.focus({ preventScroll: true });
    area.setSelectionRange(offset, offset);
    view.scrollTop = (lines.querySelector("[aria-invalid]")?.offsetTop ?? view.scrollHeight) - view.clientHeight / 2;
  }

  const goToMistake = button("", "Put the caret at the mistake", () => {
    session.view({ tab: "Text" });
    placeCaret(true);
  });

  function drawLines(faulty) {
    const texts = area.value.split("\n");
    const rest = texts.splice(MAX_NUMBERED_LINES);
    const line = (text, number) =>
      element("div", { class: "ml-line", "data-text": text, "aria-invalid": number === faulty && "true" }, `${number}`);
    const numbered = texts.map((text, at) => line(text, at + 1));
    updateChildren(lines, rest.length ? [...numbered, line(rest.join("\n"), "…")] : numbered);
  }

  function refresh() {
    view.hidden = session.tab !== "Text";
    setText(area, store.text);
    if (!store.checking) offset = store.mistake && offsetOf(store.mistake, area.value);
    const line = offset === null ? null : area.value.slice(0, offset).split("\n").length;
    goToMistake.hidden = line === null;
    goToMistake.textContent = `Go to line ${line}`;
    if (view.hidden) return;
    drawLines(line);
    if (line === null || store.checking || typed === area.value) return;
    typed = area.value;
    placeCaret(view.parentElement.contains(document.activeElement));
  }
  return { element: view, goToMistake, refresh };
}
