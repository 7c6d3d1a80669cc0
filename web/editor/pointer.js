/** @file The mouse on the timeline: dragging edges and sections, painting and erasing. */

import { timeAt, toMilliseconds } from "../timeline/time.js";
import { SHORTEST_S, insert, moveEdge, reorder, touches } from "./arrange.js";
import { erase, findRole, paint } from "./roles.js";
import { FINEST_S } from "./session.js";

const DRAG_THRESHOLD_PX = 4;
const [MAIN_BUTTON, OTHER_BUTTON] = [0, 2];
const MAGNET_PX = 7;

/**
 * @param {import("./stage.js").Stage} stage
 * @param {import("./session.js").Session} session
 */
export function followPointer(stage, session) {
  const { store } = session;
  const timeOf = (event) => timeAt(event, stage.blocks, stage.spanS);
  const isFree = (event) => event.ctrlKey || event.metaKey || session.snap === "off";
  const stepOf = (event) => (isFree(event) ? FINEST_S : session.stepS);
  const indexAt = (time) => session.sections.findIndex(({ start, end }) => start <= time && time < end);

  /** The cut, marker or hit that the pointer is close to, or else the nearest point of the grid. */
  function snappedTimeOf(event, { stepS = session.stepS, pointsS = session.pointsS, originS } = {}) {
    const time = timeOf(event);
    if (isFree(event)) return session.snapped(time, FINEST_S);
    const reachS = (MAGNET_PX * stage.spanS) / stage.blocks.getBoundingClientRect().width;
    const distance = (point) => Math.abs(point - time);
    const [point] = pointsS.filter((each) => distance(each) <= reachS).sort((a, b) => distance(a) - distance(b));
    return point === undefined ? session.snapped(time, stepS, originS) : toMilliseconds(point);
  }

  // Each of these starts a gesture and returns what to do on a `drag`, on the `drop` that ends one, and on a `click`
  // without one. A gesture is one step to undo.
  function dragEdge({ index, edge }, gesture) {
    const from = store.layout;
    session.select(Number(index));
    const before = from.sections[edge === "end" ? index : index - 1];
    const originS = edge === "end" || touches(before, session.section) ? before.start : (before?.end ?? 0);
    const drag = (event) => {
      const time = snappedTimeOf(event, { originS });
      const mode = event.shiftKey ? "ripple" : event.altKey ? "part" : "roll";
      const shortestS = Math.max(SHORTEST_S, stepOf(event));
      const move = ({ sections }) => moveEdge(sections, Number(index), edge, time, mode, shortestS);
      store.edit(move, { gesture, from });
      const reached = mode === "part" ? time : session.section[edge];
      if (reached !== session.cursorS) session.view({ cursorS: reached });
    };
    return { drag, drop: () => session.steadyAround(session.section[edge], gesture) };
  }

  function dragAccent(fromS, down) {
    const { accents } = session;
    if (down.button !== MAIN_BUTTON || down.altKey) return accents.remove(fromS);
    const from = store.layout;
    const taken = accents.all.map(({ time }) => time);
    const pointsS = [
      ...session.pointsS.filter((time) => !taken.includes(time)),
      ...from.sections.map(({ start }) => start),
    ];
    const offsetPx = ((timeOf(down) - fromS) / stage.spanS) * stage.blocks.getBoundingClientRect().width; // as by its name
    accents.select(fromS);
    const drag = ({ clientX, ctrlKey, metaKey }) => {
      const time = snappedTimeOf({ clientX: clientX - offsetPx, ctrlKey, metaKey }, { stepS: accents.stepS, pointsS });
      accents.change({ time }, { fromS, from, gesture: down });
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

  function dragCursor(down, stepS) {
    const place = (event) => session.pointAt(snappedTimeOf(event, { stepS }));
    place(down);
    return { drag: place };
  }

  function begin(down) {
    const [edge, block, lane] = [".ml-edge", ".ml-block", ".ml-lane"].map((kind) => down.target.closest(kind));
    if (lane) return paintLane(lane, down);
    if (down.target.matches(".ml-hit > *")) return dragAccent(Number(down.target.dataset.time), down);
    if (down.button !== MAIN_BUTTON) return null;
    if (stage.tracks.element.contains(down.target)) return dragCursor(down, session.accents.stepS);
    if (edge) return dragEdge(edge.dataset, down);
    if (block) return dragSection(Number(block.dataset.index), down);
    return stage.ruler.contains(down.target) ? dragCursor(down) : null;
  }

  stage.sheet.addEventListener("pointerdown", (down) => {
    if (![MAIN_BUTTON, OTHER_BUTTON].includes(down.button) || down.target.closest("select, button")) return;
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
    listen("pointerup", () => (isDragging ? gesture?.drop?.() : gesture?.click?.()));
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
    const target = document.elementFromPoint(event.clientX, event.clientY);
    if (target.matches(".ml-hit > *")) return stage.element.dispatchEvent(new Event("rename"));
    if (stage.tracks.element.contains(target)) return session.accents.add(session.cursorS);
    if (!stage.blocks.contains(target)) return;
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
