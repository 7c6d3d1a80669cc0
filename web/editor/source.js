/** @file Where a run's layout comes from: the node's input, or the edits that `hold` keeps. */

import { entriesOf, isEdited, listOf, withEdit } from "./list.js";

// Properties of the node, saved with the workflow. Neither is ever sent to the server.
const LAST_INPUT = "musiclayout_last_input";
const SET_ASIDE = "musiclayout_edit_set_aside";
const MAX_SET_ASIDE = 64;
const RUNNING_MODE = 0;

/** The widgets that give an input its value. A promoted one is on each node of the subgraph. Null if a link does. */
function widgetsBehind(node, input, widget) {
  const link = node.graph?.getLink(input?.link);
  if (!link) return [widget];
  if (!link.originIsIoNode) return null;
  const { rootGraph } = node.graph;
  const nodes = [rootGraph, ...rootGraph.subgraphs.values()].flatMap((graph) => graph.nodes);
  const widgets = nodes
    .filter((outer) => outer.subgraph === node.graph)
    .map((outer) => [outer, outer.inputs[link.origin_slot]])
    .flatMap(([outer, promoted]) => widgetsBehind(outer, promoted, outer.getWidgetFromSlot(promoted)));
  return widgets.length && widgets.every(Boolean) ? widgets : null;
}

export class Source {
  #node;
  #store;
  /** Plans that were shown here. One that Undo has brought back is not an edit to set aside. */
  #plans = new Set();
  /** A held list as the server last returned it, and as it was sent. */
  #renewed = {};

  /** @param {import("./store.js").Store} store */
  constructor(node, store) {
    this.#node = node;
    this.#store = store;
  }

  get hold() {
    return this.#node.widgets.find(({ name }) => name === "hold");
  }

  get isConnected() {
    return this.#links.length > 0;
  }

  /** Whether another node decides on `hold`, so that no edit can turn it on. */
  get isHoldLinked() {
    return this.#switches === null;
  }

  /** Whether the layout shown is an edit, to be used in place of the input. */
  get isHolding() {
    const { held, entries, place } = this.#store;
    return held && (!entries || isEdited(entries[place]));
  }

  /** Whether the layout shown is what the last run brought. */
  get isCurrent() {
    return this.#inputs.includes(this.#store.text);
  }

  /** The edits set aside that were made of the layout shown, or of one that is gone. The newest is last. */
  get restorable() {
    const { entries, place, text } = this.#store;
    const isOfAnother = (input) => input !== entries[place].input && entries.some((entry) => entry.input === input);
    return this.#setAside.filter(({ input, edit }) => edit !== text && !(entries && isOfAnother(input)));
  }

  /** What the server is sent. A value that differs from the last would make ComfyUI run all that follows again. */
  get queuedValue() {
    const { value } = this.#store;
    const sources = this.#links.map((input) => this.#node.getInputNode(this.#node.inputs.indexOf(input)));
    const isFed = sources.some((source) => source?.mode === RUNNING_MODE && !source.isVirtualNode);
    if (!isFed) return value;
    if (this.#switches?.every((widget) => !widget.value)) return "";
    return value === this.#renewed.shown ? this.#renewed.sent : value;
  }

  /** Pass the store's `held` on to the switch. */
  writeHold() {
    for (const widget of [this.hold, ...(this.#switches ?? [])]) widget.value = this.#store.held;
  }

  /** Act on the switch, if it was turned. */
  readHold() {
    const store = this.#store;
    const isOn = this.#switches?.some((widget) => widget.value) ?? store.held;
    if (store.held && !isOn) this.#follow();
    else if (isOn && !store.held && store.entries && !store.entries.some(isEdited))
      store.setValue(listOf(store.entries.map((entry) => ({ ...entry, edit: entry.input }))));
    store.held = isOn;
    store.announce();
  }

  /** Set the edit shown aside. The others in a list stay. */
  goBack() {
    const { entries, place } = this.#store;
    if (!entries || entries.filter(isEdited).length < 2) return this.#follow();
    this.#keep([entries[place]]);
    this.#store.setValue(withEdit(entries, place, undefined));
  }

  /**
   * Take what a run has brought to the input.
   * @param {{value: string, held: ?string}} incoming `held` is the list that the run held, whose edits `value` has.
   * @param {string[]} prompts
   */
  receive({ value, held }, prompts) {
    if (!this.isConnected) return;
    this.readHold();
    const store = this.#store;
    const entries = entriesOf(value)?.map((entry, at, all) => ({
      ...entry,
      prompt: prompts.length === all.length ? prompts[at] : undefined,
    }));
    const edits = this.#edits;
    this.#node.properties[LAST_INPUT] = entries ? listOf(entries.map((each) => ({ ...each, edit: undefined }))) : value;
    if (store.held && held === this.queuedValue) {
      const carried = entries?.filter(isEdited).map(({ edit }) => edit) ?? [];
      this.#keep(edits.filter(({ edit }) => !carried.includes(edit)));
      this.#renewed = carried.length ? { shown: listOf(entries), sent: held } : {};
      store.setValue(entries ? listOf(entries) : value, { held: carried.length > 0 });
    } else if (!store.held || (this.isHoldLinked && held === null)) {
      this.#follow(edits); // but a run that was queued before an edit must not replace it
    }
    store.announce();
  }

  get #links() {
    return this.#node.inputs.filter((input) => ["layout", "text"].includes(input.name) && input.link !== null);
  }

  get #switches() {
    const input = this.#node.inputs.find(({ name }) => name === "hold");
    return widgetsBehind(this.#node, input, this.hold);
  }

  get #lastInput() {
    const kept = this.#node.properties[LAST_INPUT];
    return typeof kept === "string" ? kept : "";
  }

  get #inputs() {
    return entriesOf(this.#lastInput)?.map(({ input }) => input) ?? [this.#lastInput];
  }

  /** @returns {import("./list.js").Entry[]} Those that are held. */
  get #edits() {
    const { held, entries, value } = this.#store;
    return held ? (entries?.filter(isEdited) ?? [{ input: this.#lastInput, edit: value }]) : [];
  }

  /** Release 0.1 kept one edit, as its text. */
  get #setAside() {
    const kept = this.#node.properties[SET_ASIDE];
    return typeof kept === "string" ? (entriesOf(kept)?.filter(isEdited) ?? [{ input: "", edit: kept }]) : [];
  }

  #keep(edits) {
    const added = edits.filter(({ input, edit }) => edit !== input && !this.#plans.has(edit));
    const earlier = this.#setAside.filter((old) => !added.some(({ edit }) => edit === old.edit));
    if (added.length) this.#node.properties[SET_ASIDE] = listOf([...earlier, ...added].slice(-MAX_SET_ASIDE));
  }

  #follow(edits = this.#edits) {
    const store = this.#store;
    this.#keep(edits);
    if (!store.held) this.#plans.add(store.value);
    const value = (this.isConnected && this.#lastInput) || store.value;
    store.setValue(value, { held: false, heldOnUndo: store.held || !store.entries });
  }
}
