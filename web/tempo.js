/** @file Set Tempo uses its bpm only while `tempo` is "set", so typing one chooses that. */

import { after } from "./host.js";

export function connectTempo(node) {
  const [tempo, bpm] = ["tempo", "bpm"].map((name) => node.widgets.find((widget) => widget.name === name));
  after(bpm, "callback", () => {
    // A Primitive node calls this at every run.
    if (!node.isInputConnected(node.findInputSlot("bpm"))) tempo.value = "set";
  });
}
