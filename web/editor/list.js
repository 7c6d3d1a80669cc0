/** @file The editor's value while a list of layouts passes through it. nodes/layout_list.py reads the same text. */

/** @typedef {{input: string, edit?: string, prompt?: string}} Entry A layout as it came, and what was made of it. */

const VERSION = 1;

/** @returns {?Entry[]} Null if the value is one layout. */
export function entriesOf(value) {
  const isEntry = ({ input, edit = "", prompt = "" }) =>
    [input, edit, prompt].every((text) => typeof text === "string");
  try {
    const { layouts, version } = JSON.parse(value);
    return version === VERSION && layouts.length && layouts.every(isEntry) ? layouts : null;
  } catch {
    return null;
  }
}

/** @param {Entry[]} entries */
export const listOf = (entries) => JSON.stringify({ layouts: entries, version: VERSION });

export const isEdited = (entry) => entry.edit !== undefined;

export const textOf = (entry) => entry.edit ?? entry.input;

/** The value in which one layout has this edit, or with undefined has none. */
export const withEdit = (entries, place, edit) => listOf(entries.with(place, { ...entries[place], edit }));
