/** @file The fields of the selected section. */

import { captioned, commandMenu, element, setChoices, setText, spoken } from "../dom.js";
import { inBars, toMilliseconds } from "../timeline/time.js";
import { joinFamily } from "./arrange.js";
import { TIME_HINT } from "./picture_fields.js";

const capitalised = (field) => spoken(field).replace(/^./, (letter) => letter.toUpperCase());

/** One choice for each other material: the first section of each family, and each section without one. */
function familyChoices(sections, section) {
  const isFirst = (other) => !other.family || sections.find(({ family }) => family === other.family) === other;
  const text = ({ family, id, label }) => (family ? `${family} (${label})` : `with ${id} (${label})`);
  const others = sections.filter((other) => isFirst(other) && (other.family || other !== section));
  return [["", "none"], ...others.map((other) => [String(sections.indexOf(other)), text(other)])];
}

/**
 * @param {import("./session.js").Session} session
 * @returns {{element: HTMLElement, refresh: () => void}}
 */
export function inspector(session) {
  const { store } = session;
  const refreshers = [];
  const set = (field, value, options) =>
    session.editSection((section) => (section[field] = value || undefined), options);

  function box(caption, title, valueOf, onchange, size = "") {
    const input = element("input", { title, onchange: () => onchange(input.value.trim()) });
    refreshers.push((section) => setText(input, valueOf(section)));
    return captioned(caption, input, `ml-short ${size}`);
  }

  function menu(caption, choicesOf, valueOf, onchange) {
    const select = commandMenu({}, onchange);
    refreshers.push((section) => setChoices(select, choicesOf(section), valueOf(section)));
    return captioned(caption, select);
  }

  function words(field, placeholder) {
    let typing = {};
    const area = element("textarea", {
      placeholder,
      rows: 3,
      onfocus: () => (typing = {}),
      oninput: () => set(field, area.value, { gesture: typing }),
    });
    refreshers.push((section) => setText(area, section[field] ?? ""));
    return captioned(capitalised(field), area);
  }

  const edge = (name) =>
    box(
      capitalised(name),
      TIME_HINT,
      (section) => session.fieldText(section[name]),
      (typed) => session.setEdge(name, typed),
      "ml-moment",
    );

  const length = box(
    "Bars",
    "What follows moves with the section's end",
    ({ start, end }) => (store.grid ? inBars(end - start, store.grid) : toMilliseconds(end - start)),
    (typed) => session.setLength(typed),
  );
  refreshers.push(() => (length.firstChild.textContent = length.lastChild.ariaLabel = store.grid ? "Bars" : "Seconds"));

  const family = menu(
    "Family",
    (section) => familyChoices(session.sections, section),
    (section) => (section.family ? String(session.sections.findIndex((other) => other.family === section.family)) : ""),
    (index) =>
      session.editSection((section, sections) => joinFamily(sections, section, index ? sections[index] : null)),
  );

  const optional = Object.entries(store.vocabulary.optional).map(([field, choices]) => {
    const automatic = (section) => {
      const derived = !section[field] && store.derived.get(section.id)?.[field];
      return ["", derived ? `auto: ${spoken(derived)}` : "auto"];
    };
    const choicesOf = (section) => [automatic(section), ...choices];
    return menu(
      capitalised(field),
      choicesOf,
      (section) => section[field] ?? "",
      (word) => set(field, word),
    );
  });

  const row = (...fields) => element("div", { class: "ml-row" }, ...fields);
  const panel = element(
    "div",
    { class: "ml-inspector" },
    row(
      box(
        "Section",
        "Its id, by which other nodes name it",
        ({ id }) => id,
        (id) => set("id", id),
      ),
      menu(
        "Label",
        () => store.vocabulary.label,
        ({ label }) => label,
        (label) => set("label", label),
      ),
      edge("start"),
      edge("end"),
      length,
      family,
    ),
    row(...optional),
    row(words("prompt", "For this section alone, such as: half-time feel"), words("lyrics", "What is sung in it")),
  );
  return { element: panel, refresh: () => refreshers.forEach((refresh) => refresh(session.section)) };
}
