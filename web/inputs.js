/** @file A node's plain inputs: "auto" in place of -1 or 0, and advanced ones out of the way. */

import { after } from "./host.js";

const specOf = (node, widget) => node.constructor.nodeData.inputs[widget.name] ?? {};

function isLinked(node, widget) {
  const slot = node.inputs.findIndex((input) => input.widget?.name === widget.name);
  return slot >= 0 && node.isInputConnected(slot);
}

/** Workflows of 0.1 and API graphs hold numbers for the boxes of `auto_input` in nodes/inputs.py. */
export function spellOutAuto(node) {
  for (const widget of node.widgets ?? []) {
    const rule = specOf(node, widget).musiclayout_auto;
    if (!rule) continue;
    const spellOut = () => {
      const { value } = widget;
      if (typeof value !== "number") return;
      widget.value = value < 0 || (value === 0 && !rule.can_be_zero) ? "auto" : String(value);
    };
    after(node, "onConfigure", spellOut);
    after(widget, "callback", spellOut);
  }
}

/** Nodes 2.0 folds advanced inputs away by itself. The classic nodes, which are the default, show them all. */
export function foldAdvanced(node) {
  const advanced = (node.widgets ?? []).filter((widget) => specOf(node, widget).advanced);
  if (!advanced.length) return;
  const isFolded = (widget) => advanced.includes(widget) && !node.showAdvanced && !isLinked(node, widget);
  const { getLayoutWidgets, toggleAdvanced } = node;

  const options = { serialize: false, canvasOnly: true };
  const toggle = node.addWidget("button", "musiclayout_advanced", "", () => node.toggleAdvanced(), options);
  toggle.serialize = false;

  function refresh() {
    toggle.label = `${node.showAdvanced ? "Hide" : "Show"} advanced inputs`;
    for (const widget of advanced) {
      widget.advanced = !isLinked(node, widget);
      if (isFolded(widget)) widget.y = 0; // or its socket would stay on the row that another input takes
    }
  }

  // ComfyUI would leave an empty row for each.
  node.getLayoutWidgets = () => getLayoutWidgets.call(node).filter((widget) => !isFolded(widget));
  node.toggleAdvanced = () => {
    const spareHeight = node.size[1] - node.computeSize()[1];
    toggleAdvanced.call(node);
    refresh();
    node.setSize([node.size[0], node.computeSize()[1] + spareHeight]);
  };
  after(node, "onConnectionsChange", () => queueMicrotask(refresh));
  after(node, "onConfigure", () => {
    // A value that was set in a workflow of 0.1 must not go out of sight.
    const isSet = (widget) => widget.value !== (specOf(node, widget).default ?? widget.options.values?.[0]);
    if (node.showAdvanced === undefined && advanced.some(isSet)) node.showAdvanced = true;
    refresh();
  });
  refresh();
  node.setSize([node.size[0], node.computeSize()[1]]);
}
