/** @file The list of takes on the preview node. */

import { element } from "../dom.js";
import { addPanel, after, growTo } from "../host.js";
import { FilmLoader } from "../picture/film.js";
import { Monitor } from "../picture/monitor.js";
import { ask } from "../server.js";
import { Card } from "./card.js";
import { canLock, lockLine, lockTake } from "./lock.js";

const MIN_HEIGHT = 190;
const FIRST_SIZE = [720, 420];
const EQUAL_LOUDNESS = "musiclayout_equal_loudness"; // a property of the node, saved with the workflow

const lists = new WeakMap();

export function addTakesWidget(node) {
  const state = { cards: [], files: null, summary: element("span", { class: "ml-spacer" }, "Run to hear the takes.") };
  state.list = element("div", { class: "ml-takes ml-scrolls" });
  state.match = element("input", { type: "checkbox", checked: "" });
  state.match.addEventListener("change", () => {
    node.properties[EQUAL_LOUDNESS] = state.match.checked;
    state.cards.forEach((card) => card.setMatched(state.match.checked));
  });
  const title = "Turn each take down to the quietest, so that louder does not pass for better";
  const top = element(
    "div",
    { class: "ml-row ml-faint" },
    state.summary,
    element("label", { title }, state.match, "Equal loudness"),
  );
  const picture = new FilmLoader();
  const monitor = new Monitor(picture);
  picture.keepFresh(node);
  state.host = {
    canLock: () => canLock(node),
    lock: (name) => lockTake(node, name),
    showPicture(clip, seconds, isPlaying) {
      picture.show(clip);
      monitor.follow(seconds, isPlaying);
    },
  };
  const parts = [lockLine(node), monitor.element, top, state.list];
  const panel = element("div", { class: "ml-panel ml-preview", tabindex: -1 }, ...parts);
  panel.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey) return;
    event.stopPropagation();
    if (event.key === " " && event.target.matches(".ml-wave")) event.preventDefault(); // or the list would scroll
  });

  addPanel(node, "musiclayout_takes", panel, { minHeight: () => MIN_HEIGHT, serialize: false });
  after(node, "onConfigure", () => (state.match.checked = node.properties[EQUAL_LOUDNESS] !== false));
  after(node, "onRemoved", () => state.cards.forEach((card) => card.stop()));
  lists.set(node, state);
  growTo(node, ...FIRST_SIZE);
}

/** @param {import("./card.js").Take[]} takes */
export async function showTakes(node, takes) {
  const state = lists.get(node);
  if (!state) return; // outputs are kept by id, which another kind of node may have by now
  const files = takes.map((take) => take.filename).join();
  if (files === state.files) return; // a cached run sends them again, and must not cut the music off
  state.files = files;

  const layouts = [...new Set(takes.map((take) => take.layout))];
  const readings = await Promise.all(layouts.map((layout) => ask("read", layout)));
  if (files !== state.files) return;
  state.cards.forEach((card) => card.stop());
  state.cards = takes.map(
    (take) => new Card(take, new Map(readings[layouts.indexOf(take.layout)].derived), state.host),
  );
  state.cards[0]?.showPicture();
  state.cards.forEach((card) => card.setMatched(state.match.checked));
  state.list.replaceChildren(...state.cards.map((card) => card.element));
  const count = takes.length === 1 ? "1 take" : `${takes.length} takes`;
  state.summary.textContent = `${count}. Click a section to hear it, or the waveform to play from there.`;
}
