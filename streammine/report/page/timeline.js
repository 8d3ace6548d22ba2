// How many signals began in each slide of the period: rises above the line, falls and stops below it.

import { html, svg } from "../../web/page/dom.js";
import { goesTo } from "../../web/page/place.js";
import { counted, eachSlide, slideName } from "../../web/page/words.js";

const LABELS = 4;

/** A click on a slide lists only its signals, and another click all of them again. */
export function timeline(signals, { slides, calendar }, chosen) {
  const tallies = slides.map(() => ({ rising: 0, falling: 0, stopped: 0 }));
  for (const { slide, kind } of signals) tallies[slide][kind] += 1;
  const up = Math.max(...tallies.map(({ rising }) => rising));
  const down = Math.max(...tallies.map(({ falling, stopped }) => falling + stopped));

  const column = ({ rising, falling, stopped }, i) => {
    const total = rising + falling + stopped;
    const parts = Object.entries({ rising, falling, stopped }).filter(([, count]) => count);
    const reading = parts.map(([kind, count]) => `${count} ${kind}`).join(", ") || counted(0, "signal");
    const label = `${slideName(slides[i], calendar)}: ${reading}`;
    const isChosen = String(i) === chosen;
    const control = total && {
      role: "button",
      tabindex: 0,
      "aria-label": label,
      "aria-pressed": String(isChosen),
      "data-key": `slide ${i}`,
      ...goesTo({ slide: isChosen ? null : i, signals: null }, { replace: true }),
    };
    const bar = (kind, y, height) => svg("rect", { class: `column ${kind}`, x: i + 0.12, width: 0.76, y, height });
    return svg(
      "g",
      { "data-tip": label, ...control },
      svg("rect", { class: "band", x: i, width: 1, y: -up, height: up + down }),
      [bar("rising", -rising, rising), bar("falling", 0, falling), bar("stopped", falling, stopped)],
    );
  };
  const drawing = svg(
    "svg",
    { viewBox: `0 ${-up} ${slides.length} ${up + down}`, preserveAspectRatio: "none", role: "group" },
    tallies.map(column),
    svg("line", { x1: 0, x2: slides.length, y1: 0, y2: 0 }),
  );
  const someAreEarlier = signals.some(({ since }) => new Date(since) < new Date(slides[0].start));
  const began = `by when the change began${someAreEarlier ? " (earlier ones in the first bar)" : ""}`;
  const legend = ["rising", "falling", "stopped"].map((kind) => html("span", { class: kind }, kind));
  return html(
    "figure",
    { class: "columns timeline" },
    html(
      "figcaption",
      {},
      html("span", {}, `signals ${eachSlide(calendar)}, ${began}: max ${up} rising, ${down} others`),
      html("span", { class: "legend" }, legend),
    ),
    drawing,
    svg("svg", { class: "dates" }, dates(slides, calendar)),
  );
}

/** A date under every so many slides, where there is room for it. */
function dates(slides, calendar) {
  const step = Math.ceil(slides.length / LABELS);
  const date = (slide, i) =>
    svg("text", { x: `${(100 * i) / slides.length}%`, y: "1.1em" }, slideName(slide, calendar, "start"));
  return slides.map((slide, i) => i % step === 0 && i < 0.8 * slides.length && date(slide, i));
}
