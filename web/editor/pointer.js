/** @file The mouse on the timeline: dragging edges and sections, painting and erasing. */

import { timeAt } from "../timeline/time.js";
import { SHORTEST_S, insert, moveEdge, reorder } from "./arrange.js";
import { erase, findRole, paint } from "./roles.js";

const DRAG_THRESHOLD_PX = 4;
const [MAIN_BUTTON, OTHER_BUTTON] = [0, 2];
const UNSNAPPED_S = 0.01;

/**
 * @param {import("./stage.js").Stage} stage
 * @param {import("./session.js").Session} session
 */
export function followPointer(stage, session) {
  const { store } = session;
  const timeOf = (event) => timeAt(event, stage.blocks, stage.spanS);
  const stepOf = (event) => (event.ctrlKey || event.metaKey ? UNSNAPPED_S : session.stepS);
  const snappedTimeOf = (event) => session.snapped(timeOf(event), stepOf(event));
  const indexAt = (time) => session.sections.findIndex(({ start, end }) => start <= time && time < end);

  // Each of these starts a gesture and returns what to do on a `drag`, and on a `click` without one. A gesture is one
  // step to undo.
  function dragEdge({ index, edge }, gesture) {
    const from = store.layout;
    session.select(Number(index));
    const drag = (event) => {
      const mode = event.shiftKey ? "ripple" : event.altKey ? "part" : "roll";
      const shortestS = Math.max(SHORTEST_S, stepOf(event));
      const move = ({ sections }) => moveEdge(sections, Number(index), edge, snappedTimeOf(event), mode, shortestS);
      store.edit(move, { gesture, from });
      const reached = mode === "part" ? snappedTimeOf(event) : session.section[edge];
      if (reached !== session.cursorS) session.view({ cursorS: reached });
    };
    return { drag };
  }

  function dragSection(index, gesture) {
    const from = store.layout;
    session.cursorS = null;
    session.select(index);
    const drag = (event) => {
      const to = from.sections.filter(({ start, end }, at) => at !== index && (start + end) / 2 < timeOf(event)).length;
      if (to === session.index) return;
      store.edit(({ sections }) => reorder(sections, index, to), { gesture, from });
      session.select(to);
    };
    return { drag };
  }

  function paintLane(lane, down) {
    const { instrument } = lane.dataset;
    const { top, height } = lane.getBoundingClientRect();
    const registers = store.vocabulary.register.toReversed();
    const row = Math.floor((registers.length * (down.clientY - top)) / height);
    const register = registers[Math.max(0, Math.min(registers.length - 1, row))];
    const first = indexAt(timeOf(down));
    if (first < 0) return null;

    const from = store.layout;
    session.select(first, instrument, register);
    const isErasing = down.button !== MAIN_BUTTON || down.altKey;
    const isDoubling = down.shiftKey;
    // A stroke carries on the role that it starts from, and leaves alone those that it meets.
    const role = { ...session.brush, register: (!isDoubling && session.role?.register) || register };
    const apply = (section) => {
      const found = findRole(section, instrument, register);
      if (isErasing) return found && erase(section, found);
      if (!found || (isDoubling && found.register !== register)) paint(section, role, isDoubling);
    };
    const stroke = (event) => {
      const [early, late] = [timeOf(down), timeOf(event)].sort((a, b) => a - b);
      const isCrossed = ({ start, end }) => start <= late && early < end;
      store.edit(({ sections }) => sections.filter(isCrossed).forEach(apply), { gesture: down, from });
    };
    stroke(down);
    const moveRole = () => session.editSection((section) => paint(section, { ...role, register }), { gesture: down });
    return { drag: stroke, click: isErasing || isDoubling ? null : moveRole };
  }

  function dragCursor(down) {
    const place = (event) => {
      const cursorS = snappedTimeOf(event);
      if (indexAt(cursorS) >= 0) session.select(indexAt(cursorS));
      session.view({ cursorS });
    };
    place(down);
    return { drag: place };
  }

  function begin(down) {
    const [edge, block, lane] = [".ml-edge", ".ml-block", ".ml-lane"].map((kind) => down.target.closest(kind));
    if (lane) return paintLane(lane, down);
    if (down.button !== MAIN_BUTTON) return null;
    if (edge) return dragEdge(edge.dataset, down);
    if (block) return dragSection(Number(block.dataset.index), down);
    return stage.ruler.contains(down.target) ? dragCursor(down) : null;
  }

  stage.sheet.addEventListener("pointerdown", (down) => {
    if (![MAIN_BUTTON, OTHER_BUTTON].includes(down.button) || down.target.closest("select")) return;
    down.stopPropagation();
    stage.element.focus({ preventScroll: true }); // first, so that a half-typed field goes to the section it was for
    const isEdge = down.target.matches(".ml-edge");
    stage.frozenSpanS = stage.spanS;
    const gesture = begin(down);
    const finished = new AbortController();
    const listen = (type, listener) => stage.sheet.addEventListener(type, listener, { signal: finished.signal });
    let isDragging = false;
    stage.sheet.setPointerCapture(down.pointerId);
    listen("pointermove", (event) => {
      isDragging ||= Math.abs(event.clientX - down.clientX) >= DRAG_THRESHOLD_PX;
      if (isDragging) gesture?.drag(event);
    });
    listen("pointerup", () => isDragging || gesture?.click?.());
    listen("lostpointercapture", () => {
      finished.abort();
      stage.frozenSpanS = null;
      session.view(isEdge ? { cursorS: null } : {});
    });
  });

  // The element that was pressed may have been drawn anew by now, and the browser would move the focus to the page.
  stage.sheet.addEventListener("mousedown", (event) => event.target.closest("select") || event.preventDefault());

  stage.sheet.addEventListener("contextmenu", (event) => {
    event.preventDefault();
    event.stopPropagation();
  });

  stage.sheet.addEventListener("dblclick", (event) => {
    event.stopPropagation();
    if (!stage.blocks.contains(document.elementFromPoint(event.clientX, event.clientY))) return;
    const time = timeOf(event);
    const next = session.sections.findIndex(({ start }) => start > time);
    if (indexAt(time) >= 0) return session.split(snappedTimeOf(event));
    session.select(next < 0 ? Infinity : next);
    if (next < 0) return session.add();
    store.edit(({ sections }) =>
      insert(sections, next, sections[next], sections[next - 1]?.end ?? 0, sections[next].start),
    );
  });

  stage.element.addEventListener("wheel", (event) => {
    if (!event.altKey) return;
    event.preventDefault();
    const shareOf = () => timeOf(event) / stage.spanS;
    const before = shareOf();
    session.view({ zoom: session.zoom * (event.deltaY < 0 ? 1.25 : 0.8) });
    stage.element.scrollLeft += (before - shareOf()) * stage.blocks.offsetWidth;
  });
}
