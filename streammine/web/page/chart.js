// Columns of true counts, one for each slide.

import { html, svg } from "./dom.js";
import { showTip } from "./tip.js";
import { eachSlide, slideName, whole } from "./words.js";

const position = (moment) => (typeof moment === "string" ? Date.parse(moment) : moment);

/** The slides that lie mostly within a change, or else those that it touches. Null if it has left the window. */
function slidesOfChange(slides, since, until) {
  const [from, to] = [position(since), position(until ?? Infinity)];
  const touched = slides.filter(({ start, end }) => position(end) > from && position(start) < to);
  if (!touched.length) return null;
  const middle = ({ start, end }) => (position(start) + position(end)) / 2;
  const within = touched.filter((slide) => middle(slide) >= from && middle(slide) < to);
  return within.length ? within : touched;
}

/**
 * `slides` are `{start, end, count, baskets}`, and `calendar` has the `slide` and the `timezone`. The slides of a change
 * from `since` to `until` stand out. With no `since` all do, but for a `partial` one, which is shorter than the rest.
 */
export function columns(slides, calendar, { since = null, until = null, large = false } = {}) {
  const marked = since === null ? slides.filter(({ partial }) => !partial) : slidesOfChange(slides, since, until);
  if (slides.length < 2 || !marked) return null;
  const most = Math.max(...slides.map(({ count }) => count));
  const width = 100 / slides.length;

  const column = (slide, i) => {
    const [x, height] = [width * i, slide.count ? Math.max(3, (100 * slide.count) / most) : 0];
    const reading = `${slideName(slide, calendar)}: ${whole(slide.count)} of ${whole(slide.baskets)} baskets`;
    return svg(
      "g",
      { class: marked.includes(slide) ? "marked" : "plain", "data-count": slide.count, "data-tip": reading },
      svg("rect", { class: "band", x, width, y: 0, height: 100 }),
      svg("rect", { class: "column", x: x + width * 0.12, width: width * 0.76, y: 100 - height, height }),
    );
  };
  const unit = `baskets ${eachSlide(calendar)}`;
  const drawing = {
    viewBox: "0 0 100 100",
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `${unit}: ${slides.map(({ count }) => count).join(", ")}`,
  };
  const [first, last] = [slideName(slides[0], calendar, "start"), slideName(slides.at(-1), calendar, "end")];
  return html(
    "figure",
    { class: large ? "columns large" : "columns" },
    html("figcaption", {}, html("span", {}, unit), html("span", {}, `max ${whole(most)}`)),
    svg("svg", drawing, slides.map(column)),
    html("div", { class: "axis" }, html("span", {}, first), html("span", {}, last)),
  );
}

for (const type of ["pointerover", "pointerdown"]) {
  addEventListener(type, ({ target }) => {
    const column = target.closest("[data-tip]");
    if (!target.closest(".plot")) showTip(column, column?.dataset.tip);
  });
}
