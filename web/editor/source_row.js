/** @file The row that says which layout a run will use, and leads to the others. */

import { button, captioned, commandMenu, element, setChoices } from "../dom.js";
import { isEdited } from "./list.js";

const RESTORE = "Restore my edit";
const MAX_NAMED_SECTIONS = 4;

/** Such as ": s0, s3 changed", by which a stray click is told from an hour's work. */
function differences({ input, edit }) {
  try {
    const [before, after] = [input, edit].map((text) => JSON.parse(text).sections);
    const onlyIn = (own, other) =>
      own.filter((one) => !other.some((two) => JSON.stringify(one) === JSON.stringify(two)));
    const ids = [...new Set([...onlyIn(after, before), ...onlyIn(before, after)].map(({ id }) => id))];
    if (!ids.length) return ": hits, tempo, key or metre changed";
    return `: ${ids.length > MAX_NAMED_SECTIONS ? `${ids.length} sections` : ids.join(", ")} changed`;
  } catch {
    return "";
  }
}

/** @param {import("./source.js").Source} source */
function stateOf(source, isList) {
  if (!source.isConnected) return "Nothing is connected; a run uses this list.";
  if (!source.isHolding) return source.isCurrent ? "Following the input." : "Run to fetch the input.";
  if (source.isHoldLinked) return "Your edit is used only while the linked hold is on.";
  return isList ? "Holding your edit of this layout." : "Holding your edit; the input is ignored.";
}

/**
 * @param {import("./session.js").Session} session
 * @param {import("./source.js").Source} source
 */
export function sourceRow(session, source) {
  const { store } = session;
  const layouts = element("select", { onchange: () => session.turnTo(Number(layouts.value)) });
  const chooser = captioned("Layout", layouts);
  const state = element("span");
  const back = button("Back to the plan", "Follow the input again. Your edit is set aside, not lost.", () =>
    source.goBack(),
  );
  const restore = (at) => store.setText(source.restorable[at].edit);
  const restoreOne = button(RESTORE, "Hold the edit that was set aside", () => restore(0));
  const restoreAny = commandMenu({ "aria-label": RESTORE }, (at) => at && restore(at));
  const row = element("div", { class: "ml-source" }, chooser, state, back, restoreOne, restoreAny);

  function refresh() {
    const { entries } = store;
    const restorable = source.isHolding || !source.isConnected ? [] : source.restorable;
    row.hidden = !source.isConnected && !entries;
    row.dataset.held = source.isConnected && source.isHolding;
    state.textContent = stateOf(source, Boolean(entries));
    chooser.hidden = !entries;
    back.hidden = !source.isConnected || !source.isHolding;
    restoreOne.hidden = restorable.length !== 1;
    restoreAny.hidden = restorable.length < 2;

    const name = (entry, at) =>
      `${at + 1} of ${entries.length}${isEdited(entry) ? ", edited" : ""}${entry.prompt ? `: ${entry.prompt}` : ""}`;
    if (entries)
      setChoices(
        layouts,
        entries.map((entry, at) => [String(at), name(entry, at)]),
        String(store.place),
      );
    const edits = restorable.map((entry, at) => [String(at), `Edit ${at + 1}${differences(entry)}`]);
    setChoices(restoreAny, [["", `${RESTORE}…`], ...edits.reverse()], "");
  }
  return { element: row, refresh };
}
