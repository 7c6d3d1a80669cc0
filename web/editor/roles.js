/** @file Painting and erasing the roles of one section. */

/** @typedef {{instrument: string, register: string, density: string, energy: string}} Role */

const ROLE_FIELDS = ["instrument", "register", "density", "energy"];

const written = (role) => ROLE_FIELDS.map((field) => role[field]).join(":");

/** @returns {Role[]} */
export function rolesOf(section) {
  return section.roles.map((text) => Object.fromEntries(text.split(":").map((word, at) => [ROLE_FIELDS[at], word])));
}

/** The instrument's role in that register, or else its first. */
export function findRole(section, instrument, register) {
  const own = rolesOf(section).filter((role) => role.instrument === instrument);
  return own.find((role) => role.register === register) ?? own[0];
}

/** An instrument that has one role moves to the new register, unless it is to be doubled. */
export function paint(section, role, doubled = false) {
  const own = rolesOf(section).filter(({ instrument }) => instrument === role.instrument);
  const replaced = own.find(({ register }) => register === role.register) ?? (own.length === 1 && !doubled && own[0]);
  if (replaced) section.roles[section.roles.indexOf(written(replaced))] = written(role);
  else section.roles.push(written(role));
}

export function erase(section, role) {
  section.roles = section.roles.filter((text) => text !== written(role));
}

/** Give a role other values, in its place in the list. */
export function alter(section, role, changes) {
  const altered = { ...role, ...changes };
  const inTheWay = findRole(section, altered.instrument, altered.register);
  if (inTheWay?.register === altered.register && written(inTheWay) !== written(role)) erase(section, inTheWay);
  section.roles[section.roles.indexOf(written(role))] = written(altered);
}
