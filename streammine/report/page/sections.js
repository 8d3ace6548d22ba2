// The parts of the report, each drawn from the reader's place and the report's data.

import { columns } from "../../web/page/chart.js";
import { byId, html } from "../../web/page/dom.js";
import { findingsFirst } from "../../web/page/evidence.js";
import { ABOUT, bundleLine, companionLine, productHeading, signalLine } from "../../web/page/lines.js";
import { badge, card, chip, lines, productCards, showMore } from "../../web/page/parts.js";
import { slideName, whole } from "../../web/page/words.js";
import { timeline } from "./timeline.js";

const LINES_AT_FIRST = 10;

export const KINDS = { stopped: "Stopped", falling: "Falling", rising: "Rising", new: "New products" };

/** The first lines of a list, how many it has, and the button for more. The place keeps its length under `name`. */
export function firstLines(all, line, place, name, otherwise, atFirst = LINES_AT_FIRST) {
  const shown = all.slice(0, place[name] ?? atFirst);
  const cut = `The first ${whole(shown.length)} of ${whole(all.length)}.`;
  const remark = shown.length < all.length && html("p", { class: "cut" }, cut);
  return [lines(shown.map(line), otherwise), remark, showMore(name, shown.length, all.length)];
}

const signal = (report) => (each) => signalLine(each, each.slides, report.signal_calendar, { inHindsight: true });
const bundle = (report) => (each) => bundleLine(each, report.counted(each.counts), report.calendar);
export const within = (category) => (category ? ` in ${category}` : "");

export function signalsSection(place, report) {
  const { category, slide, kind, month } = place;
  const whyNone = report.why_no_signals[category ?? ""];
  if (!report.slides.length) return card("Signals", whyNone);
  const itemsOf = (line) => (line.range?.members ?? [line]).flatMap(({ items }) => items);
  const inCategory = report.lines.filter((line) => report.isIn(category, itemsOf(line)));
  const all = inCategory.filter((line) => !kind || kind === (line.arrival === "new" ? "new" : line.kind));
  const beganThen = (line) => (line.range?.members ?? [line]).some(({ since }) => since.startsWith(month ?? ""));
  const chosen = report.slides[slide];
  const listed = all.filter((line) => beganThen(line) && (!chosen || String(line.slide) === slide));
  const nothing = `Nothing${within(category)} changed by more than chance. In an input’s first week, only stops are found.`;
  const none = inCategory.length ? "No change fits this choice." : (whyNone ?? nothing);
  const chosenIn = (id) => place[id] && html("span", { class: "badge" }, byId(id).selectedOptions[0].text);
  const undo = chosen && chip(`${slideName(chosen, report.calendar)} ×`, { slide: null }, "Show the whole period");
  return card(
    ["Signals", badge(listed.length), chosenIn("kind"), chosenIn("month"), undo],
    [
      ABOUT.signals,
      all.length > 0 && html("span", { class: "hint" }, " Choose a bar to see only its signals."),
    ],
    all.length > 0 && timeline(all, report, slide),
    firstLines(listed, signal(report), place, "signals", none),
  );
}

export function bundlesSection(place, report) {
  const all = report.bundles.filter(({ items }) => report.isIn(place.category, items));
  const none = `No products${within(place.category)} sold together by more than chance.`;
  const top = all.slice(0, report.top ?? Infinity);
  const about = [ABOUT.bundles, top.length < all.length && ` --top keeps ${whole(top.length)} of ${whole(all.length)}.`];
  return card(["Bundles", badge(top.length)], about, firstLines(top, bundle(report), place, "bundles", none));
}

/** The product that was looked up, or else the best seller. */
export function productSection(place, report) {
  const product = report.product(place.item) ?? report.products.find(({ item }) => report.isIn(place.category, [item]));
  if (!product) return null;
  const holding = (heading, all, line) => {
    const its = all.filter(({ items }) => items.includes(product.item));
    const list = firstLines(its, line, place, `its ${heading}`, "", 3);
    return its.length > 0 && card([`Its ${heading}`, badge(its.length)], null, list);
  };
  const sales = columns(report.counted(product.counts), report.calendar, { large: true });
  const isNarrowed = Boolean(place.category) && product.category === place.category;
  const companions = report.companions(product, isNarrowed);
  const alone = `No product${within(isNarrowed && place.category)} was found to go with it.`;
  const about = [ABOUT.companions, place.category && !isNarrowed && ` It is not in ${place.category}, so these are of any category.`];
  return productCards(
    card(...productHeading(product, report.baskets), sales),
    card("Goes with it", about, findingsFirst(companions, companions.length, companionLine, alone, alone)),
    holding("signals", report.signals, signal(report)),
    holding("bundles", report.bundles, bundle(report)),
  );
}

export function readingSection({ inputs, left_out: leftOut, baskets }) {
  const entry = ([label, text]) =>
    html(
      "div",
      {},
      html("dt", {}, label.replace(/^--/, "").replaceAll("-", " ")),
      html("dd", {}, html("bdi", {}, text)),
    );
  const input = ({ name, plan }) => [
    html("h3", {}, html("bdi", {}, name)),
    html("dl", { class: "plan" }, plan.map(entry)),
  ];
  const account = leftOut.length
    ? [
        html("h3", {}, "Left out"),
        html(
          "ul",
          {},
          leftOut.map((phrase) => html("li", {}, phrase)),
        ),
      ]
    : html("p", {}, "Nothing was left out.");
  const about = `What streammine took each column for, and what became of the rows. ${whole(baskets)} baskets were counted.`;
  return card("How it was read", about, html("div", { class: "reading" }, inputs.map(input), account));
}
