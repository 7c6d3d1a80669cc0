/** @file What an API graph says of the music that an Edit Layout node is for. */

import { findNode } from "../host.js";

const isLink = Array.isArray;

/** The values that reach an input, as far as they are known without a run. A Prompt List gives several. */
function valuesOf(graph, input, passed = []) {
  if (!isLink(input)) return input === undefined ? [] : [input];
  const { class_type: type, inputs } = graph[input[0]];
  if (passed.includes(input[0])) return [];
  const behind = (earlier) => valuesOf(graph, earlier, [...passed, input[0]]);
  if (type === "MusicLayoutPlan") return behind(inputs.prompt);
  if (type.startsWith("Primitive")) return behind(inputs.value);
  if (type !== "MusicLayoutPrompts") return [];
  const lines = behind(inputs.prompts).flatMap((text) => String(text).split("\n"));
  return lines.map((line) => line.trim()).filter(Boolean);
}

/** The ids of the nodes that a layout goes on to, or comes from, the nearest first. */
function reached(start, neighboursOf) {
  const ids = new Set([start]);
  for (const id of ids) neighboursOf(id).forEach((neighbour) => ids.add(neighbour));
  return [...ids];
}

/**
 * The prompts and the seed that the node's layouts are composed with, or else those that they were planned from.
 * @returns {{prompts: string[], seed: number}}
 */
export function promptsFor(graph, node) {
  const ids = Object.keys(graph ?? {});
  const own = ids.find((id) => findNode(id) === node);
  const sourceOf = (id) => (isLink(graph[id].inputs.layout) ? graph[id].inputs.layout.slice(0, 1) : []);
  const targetsOf = (id) => ids.filter((other) => sourceOf(other).includes(id));
  const related = own ? [...reached(own, targetsOf), ...reached(own, sourceOf)] : [];
  for (const { class_type: type, inputs } of related.map((id) => graph[id])) {
    const prompts = valuesOf(graph, inputs.prompt).map(String);
    const [seed = 0] = type === "MusicLayoutCodes" ? valuesOf(graph, inputs.seed) : [];
    if (prompts.length) return { prompts, seed };
  }
  return { prompts: [], seed: 0 };
}
