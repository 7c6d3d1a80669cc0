/** @file The tracks between the rulers and the sections: the clip's thumbnails and cuts, its markers, and the hits. */

import { button, element, updateChildren } from "../dom.js";
import { stillAddress } from "../picture/film.js";
import { markersOf, over, percent } from "../timeline/time.js";

const STILL_HEIGHT_PX = 40;
const NARROWEST_STILL_PX = 10;
const HITS_HINT = "Double-click to add a hit";

/** Each shot begins with a thumbnail of its first frame. Shots too short to be seen share one. */
function stills(film, cutsS, pxPerS) {
  const [widestS, narrowestS] = [STILL_HEIGHT_PX * film.aspect, NARROWEST_STILL_PX].map((px) => px / pxPerS);
  const spans = [];
  for (let start = 0; start < film.duration_s; start = spans.at(-1).end) {
    const cutS = cutsS.find((time) => time > start + narrowestS && time < start + widestS + narrowestS);
    spans.push({ start, end: Math.min(film.duration_s, cutS ?? start + widestS) });
  }
  return spans;
}

/** Each point with the room up to the next, which its name may fill. */
const withRoom = (points, spanS) =>
  points.map((point, at) => [point, over({ start: point.time, end: points[at + 1]?.time ?? spanS }, spanS)]);

export class PictureTracks {
  film = element("div", { class: "ml-film", title: "Drag to look through the clip" });
  markers = element("div", { class: "ml-markers" });
  hits = element("div", { class: "ml-hits", title: HITS_HINT });
  element = element("div", {}, this.film, this.markers, this.hits);

  #session;
  #filmName = element("div", { class: "ml-film-name" });
  #markersName = element("div", { class: "ml-markers-name" }, "markers");

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.#session = session;
    const adders = element(
      "div",
      { class: "ml-hit-adders" },
      button("+ hit", "An accent at the cursor (H)", () => session.accents.add()),
      button("+ sting", "The last accent, after which the music only rings out (Shift+H)", () =>
        session.accents.placeSting(),
      ),
    );
    this.names = element("div", { class: "ml-ruler-names" }, this.#filmName, this.#markersName, adders);
  }

  draw(spanS, widthPx) {
    const session = this.#session;
    const { film } = session.picture;
    const [cutsS, markers] = [session.store.layout.cuts ?? [], markersOf(session.store.layout.markers)];
    const titleOf = (kind, time, name) => [`${kind} at ${session.timeText(time)}`, name].filter(Boolean).join(": ");
    this.film.hidden = this.#filmName.hidden = !film && !cutsS.length;
    this.markers.hidden = this.#markersName.hidden = !markers.length;
    this.#filmName.textContent = film ? "picture" : "cuts";
    for (const part of [this.film, this.#filmName]) part.style.height = film ? `${STILL_HEIGHT_PX}px` : "16px";

    const still = (span) =>
      element("img", { loading: "lazy", alt: "", src: stillAddress(film, span.start), style: over(span, spanS) });
    const cut = (time) =>
      element("div", { class: "ml-cut", title: titleOf("Cut", time), style: { left: percent(time, spanS) } });
    const spans = film && widthPx ? stills(film, cutsS, widthPx / spanS) : [];
    updateChildren(this.film, [...spans.map(still), ...cutsS.map(cut)]);

    const marker = ([{ time, name }, style]) =>
      element("div", { class: "ml-marker", title: titleOf("Marker", time, name), style }, name);
    updateChildren(this.markers, withRoom(markers, spanS).map(marker));

    const { all, selected } = session.accents;
    const hit = ([{ time, name, isSting }, style]) => {
      const attributes = {
        title: `${titleOf(isSting ? "Sting" : "Hit", time, name)}. Drag to move, right-click to remove.`,
        "data-time": time,
        "aria-current": time === selected?.time && "true",
      };
      const face = element("span", attributes, name || (isSting && "sting"));
      return element("div", { class: isSting ? "ml-hit ml-sting" : "ml-hit", style }, face);
    };
    updateChildren(this.hits, withRoom(all, spanS).map(hit));
  }
}
