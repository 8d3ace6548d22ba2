// Kulczynski against imbalance ratio. The daemon sends one rule for each cell of a grid, so the drawing stays small.

import { byId, html, svg } from "./dom.js";
import { glossary } from "./measures.js";
import { card } from "./parts.js";
import { filters, follow, opensRule } from "./place.js";
import { matchSummary } from "./table.js";
import { showTip } from "./tip.js";
import { counted, decimal, ruleText } from "./words.js";

const CELLS = 50; // as in rule_index.py
const MARGIN = { left: 62, right: 16, top: 14, bottom: 46 };
const GRID = [0, 0.25, 0.5, 0.75, 1];
const REACH_PX = 24;
const STEPS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

export function cellOf(rule) {
  const [x, y] = [rule.imbalance_ratio, rule.kulczynski].map((value) => Math.floor(value * CELLS + 0.5));
  return x * (CELLS + 1) + y;
}

export async function plotView(place, state) {
  const { points } = await state.ask("plot", filters(place));
  const total = points.reduce((sum, point) => sum + point.rules, 0);
  const summary = await matchSummary(total, place, state, state.status.trend && legend());
  if (!total) return summary;
  const explanation =
    "Top left, the two sides sell as a pair. Far right, a rare item rides along with a popular one. " +
    "A larger dot stands for more rules: choose it to see them.";
  const inOrder = points.toSorted((a, b) => b.rule.kulczynski - a.rule.kulczynski);
  return [
    summary,
    card("How close, and how mutual", explanation, drawing(inOrder)),
    glossary(["kulczynski", "imbalance_ratio"]),
  ];
}

function legend() {
  return html(
    "p",
    { class: "legend" },
    ["rising", "steady", "fading"].map((trend) => html("span", { class: trend }, trend)),
  );
}

function drawing(points) {
  const width = byId("view").clientWidth - 2;
  const height = Math.min(440, width);
  const x = (ratio) => MARGIN.left + ratio * (width - MARGIN.left - MARGIN.right);
  const y = (kulczynski) => height - MARGIN.bottom - kulczynski * (height - MARGIN.top - MARGIN.bottom);

  const grid = GRID.map((value) => [
    svg("line", { x1: x(0), x2: x(1), y1: y(value), y2: y(value) }),
    svg("line", { x1: x(value), x2: x(value), y1: y(0), y2: y(1) }),
    svg("text", { x: x(0) - 6, y: y(value) + 4, "text-anchor": "end" }, value),
    svg("text", { x: x(value), y: y(0) + 18, "text-anchor": "middle" }, value),
  ]);
  const axes = [
    svg("text", { x: x(0.5), y: height - 6, "text-anchor": "middle" }, "Imbalance: mutual → one-sided"),
    svg(
      "text",
      { transform: `translate(16 ${y(0.5)}) rotate(-90)`, "text-anchor": "middle" },
      "Kulczynski: loose → close",
    ),
  ];
  const dots = points.map(({ rule, rules }, i) =>
    svg("circle", {
      class: `dot ${rule.trend ?? "steady"}`,
      cx: x(rule.imbalance_ratio),
      cy: y(rule.kulczynski),
      r: (width < 600 ? 3 : 4.5) + Math.log10(rules) * 2,
      role: "button",
      tabindex: i === 0 ? 0 : -1,
      "aria-label": describe(rule, rules),
      ...opensRule(rule),
    }),
  );
  const frame = { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Rules as dots" };
  return svg("svg", frame, grid, axes, svg("g", {}, dots));
}

function describe(rule, rules) {
  const nearby = rules > 1 ? `, and ${counted(rules - 1, "more rule")} here` : "";
  return `${ruleText(rule)}\nKulczynski ${decimal(rule.kulczynski)}, imbalance ${decimal(rule.imbalance_ratio)}${nearby}`;
}

/** The dot nearest to a pointer. Dots are smaller than a finger and overlap, so their own outlines will not do. */
function dotNear({ clientX, clientY }) {
  let [nearest, least] = [null, REACH_PX];
  for (const dot of document.elementFromPoint(clientX, clientY)?.closest(".plot")?.querySelectorAll(".dot") ?? []) {
    const { left, top, width, height } = dot.getBoundingClientRect();
    const distance = Math.hypot(left + width / 2 - clientX, top + height / 2 - clientY);
    if (distance < least) [nearest, least] = [dot, distance];
  }
  return nearest;
}

let mouse = null; // where it is, while it is over the plot
let pressed = null;

function name(dot) {
  document.querySelector(".dot.near")?.classList.remove("near");
  dot?.classList.add("near");
  showTip(dot, dot?.getAttribute("aria-label"));
}

/** Name whichever dot a redraw has put under the mouse. */
export function refreshPlotTip() {
  name(mouse && dotNear(mouse));
}

addEventListener("pointermove", (event) => {
  const wasOver = mouse;
  mouse = event.pointerType === "mouse" && event.target.closest(".plot") ? event : null;
  if (mouse || wasOver) refreshPlotTip();
});
// A browser moves a tap's click towards whatever it takes for the target, so the press is what counts.
addEventListener("pointerdown", (event) => (pressed = event));
addEventListener("click", (event) => {
  const dot = event.detail === 1 && event.target.closest(".plot") && dotNear(pressed);
  if (dot) follow(dot);
});
addEventListener("keydown", (event) => {
  if (!event.target.matches(".dot") || !(event.key in STEPS)) return;
  event.preventDefault();
  const dots = [...event.target.parentNode.children];
  dots[dots.indexOf(event.target) + STEPS[event.key]]?.focus();
});
addEventListener("keyup", ({ target }) => target.matches(".dot") && name(target));
