/** @file Building elements. Strings become text nodes, never markup. */

const SVG = "http://www.w3.org/2000/svg";
/** The menus in which keys have reached a choice that does not count yet. */
const browsed = new WeakSet();

/**
 * @param {string} tag
 * @param {Object} [attributes] `on...` adds a listener and `style` takes an object. False and null are left out.
 * @param {...(Node|string|false|null|undefined)} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = ["svg", "path"].includes(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === null || value === undefined) continue;
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach((property) => made.style.setProperty(...property));
    else made.setAttribute(name, value);
  }
  made.append(...children.filter(Boolean));
  return made;
}

/** As `replaceChildren`, for elements without listeners. Those that are already as wanted need no new layout. */
export function updateChildren(parent, wanted) {
  while (parent.children.length > wanted.length) parent.lastElementChild.remove();
  wanted.forEach((made, at) => {
    const old = parent.children[at];
    if (!old) parent.append(made);
    else if (old.isEqualNode(made)) return;
    else if (holdsOnlyElements(old) && holdsOnlyElements(made) && old.cloneNode().isEqualNode(made.cloneNode()))
      updateChildren(old, [...made.children]);
    else old.replaceWith(made);
  });
}

const holdsOnlyElements = (parent) => parent.childNodes.length === parent.children.length;

/** @param {string} outline An SVG path in a square of 16. */
export function icon(outline) {
  return element(
    "svg",
    { class: "ml-icon", viewBox: "0 0 16 16", "aria-hidden": "true" },
    element("path", { d: outline }),
  );
}

/** @param {string|Node} face Text, or an icon, which `hint` then names. */
export function button(face, hint, onclick) {
  const name = typeof face !== "string" && hint.replace(/ \(.*/, "");
  return element("button", { type: "button", title: hint, "aria-label": name, onclick }, face);
}

/** A control under or beside its caption. */
export function captioned(caption, control, size = "") {
  control.setAttribute("aria-label", caption);
  return element("label", { class: `ml-field ${size}` }, element("span", {}, caption), control);
}

/** A vocabulary word as it is shown. */
export const spoken = (word) => String(word).replaceAll("_", " ");

/**
 * A menu for choices that have consequences. A closed menu changes with every letter or arrow key, so what is reached
 * by keys counts only on Enter or on leaving it, and Escape takes it back.
 * @param {(value: string) => void} onChoose
 */
export function commandMenu(attributes, onChoose) {
  const select = element("select", attributes);
  let isKeyDown = false;
  let before;
  const choose = () => {
    browsed.delete(select);
    onChoose(select.value);
  };
  const noteKey = () => {
    if (!browsed.has(select)) before = select.value;
    isKeyDown = true;
    setTimeout(() => (isKeyDown = false));
  };
  select.addEventListener("keypress", noteKey);
  select.addEventListener("keydown", (event) => {
    if (!browsed.has(select) || !["Enter", "Escape"].includes(event.key)) return noteKey();
    event.preventDefault();
    if (event.key === "Enter") return choose();
    browsed.delete(select);
    select.value = before;
  });
  select.addEventListener("change", () => (isKeyDown ? browsed.add(select) : choose()));
  select.addEventListener("blur", () => browsed.has(select) && choose());
  return select;
}

/** @param {Array<string|[string, string]>} choices Words, or pairs of value and text. */
export function setChoices(select, choices, value) {
  if (browsed.has(select)) return;
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, spoken(choice)]));
  if (!pairs.some(([offered]) => offered === value)) pairs.push([value, value]);
  const signature = JSON.stringify(pairs);
  if (select.dataset.choices !== signature)
    select.replaceChildren(...pairs.map(([key, text]) => new Option(text, key)));
  select.dataset.choices = signature;
  select.value = value;
}

/** Show a value in a text box, unless it would wipe out something half typed. */
export function setText(input, value) {
  if (input.dataset.shown !== String(value) || input !== document.activeElement) {
    if (input.value !== String(value)) input.value = value;
  }
  input.dataset.shown = value;
}

/** Buttons of which one is on. Returns the element, and a function that shows which. */
export function switcher(name, choices, onChoose) {
  const buttons = choices.map((choice) => button(choice, `${name}: ${choice}`, () => onChoose(choice)));
  const show = (chosen) => buttons.forEach((each, index) => (each.ariaPressed = String(choices[index] === chosen)));
  return { element: element("div", { class: "ml-switcher", role: "group", "aria-label": name }, ...buttons), show };
}
