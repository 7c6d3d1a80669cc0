/** @file The marks of a ruler, spaced so that their labels never touch. */

import { element } from "../dom.js";
import { clock, percent } from "./time.js";

const STEPS_S = [0.1, 0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1200];
const TIME_LABEL_PX = 56;
const FRAME_STEPS = [1, 2, 5, 10];
const LETTER_PX = 6;
const BAR_LABEL_PX = 30;
const LAST_LABEL_PX = 30; // a mark nearer to the end than this would have its label cut

function marks(stepS, spanS, roomS, label) {
  return Array.from({ length: Math.ceil((spanS - roomS) / stepS) }, (_, index) =>
    element("span", { class: "ml-mark", style: { left: percent(index * stepS, spanS) } }, label(index)),
  );
}

export function timeMarks(spanS, widthPx) {
  const stepS = STEPS_S.find((step) => (step / spanS) * widthPx >= TIME_LABEL_PX) ?? spanS;
  return marks(stepS, spanS, (LAST_LABEL_PX * spanS) / widthPx, (index) => clock(index * stepS));
}

/** Marks on whole frames, with the labels that `textOf` gives their times. */
export function frameMarks(spanS, widthPx, fps, textOf) {
  const labelPx = LETTER_PX * textOf(spanS).length;
  const steps = [...FRAME_STEPS, ...STEPS_S.filter(Number.isInteger).map((step) => step * Math.round(fps))];
  const stepS = steps.map((step) => step / fps).find((step) => (step / spanS) * widthPx >= labelPx + 24) ?? spanS;
  return marks(stepS, spanS, (labelPx * spanS) / widthPx, (index) => textOf(index * stepS));
}

/** The number of bars between two labels: a power of two. */
export function barStep(spanS, widthPx, grid) {
  return 2 ** Math.max(0, Math.ceil(Math.log2((BAR_LABEL_PX * spanS) / (grid.bar_s * Math.max(widthPx, 1)))));
}

export function barMarks(spanS, widthPx, grid) {
  const step = barStep(spanS, widthPx, grid);
  return marks(step * grid.bar_s, spanS, (LAST_LABEL_PX * spanS) / widthPx / 2, (index) => String(index * step + 1));
}
