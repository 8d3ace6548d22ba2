// The parts of the report, each drawn from the reader's place and the report's data.

import { columns } from "../../web/page/chart.js";
import { html } from "../../web/page/dom.js";
import { ABOUT, bundleLine, companionLine, productHeading, signalLine } from "../../web/page/lines.js";
import { badge, card, chip, lines, productCards, productLink, showMore } from "../../web/page/parts.js";
import { change, counted, percent, slideName, whole } from "../../web/page/words.js";
import { timeline } from "./timeline.js";

const LINES_AT_FIRST = 10;

/** The first lines of a list, and the button for more. The place keeps the list's length under `name`. */
function firstLines(all, line, place, name, otherwise, atFirst = LINES_AT_FIRST) {
  const shown = all.slice(0, place[name] ?? atFirst);
  return [lines(shown.map(line), otherwise), showMore(name, shown.length, all.length)];
}

const signal = (report) => (each) => signalLine(each, each.slides, report.signal_calendar);
const bundle = (report) => (each) => bundleLine(each, report.counted(each.counts), report.calendar);
const within = (category) => (category ? ` in ${category}` : "");

export function signalsSection(place, report) {
  const { category, slide } = place;
  if (!report.slides.length) return card("Signals", "The baskets have no times, so no change can be dated.");
  const itemsOf = (line) => (line.range?.members ?? [line]).flatMap(({ items }) => items);
  const all = report.lines.filter((line) => report.isIn(category, itemsOf(line)));
  const chosen = report.slides[slide];
  const listed = chosen ? all.filter((each) => String(each.slide) === slide) : all;
  const none = `Nothing${within(category)} changed by more than chance. In an input’s first week, only stops are found.`;
  const undo = chosen && chip(`${slideName(chosen, report.calendar)} ×`, { slide: null }, "Show the whole period");
  return card(
    ["Signals", badge(listed.length), undo],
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
  return card(["Bundles", badge(all.length)], ABOUT.bundles, firstLines(all, bundle(report), place, "bundles", none));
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
  const companions = report.companions(product).map(companionLine);
  return productCards(
    card(...productHeading(product, report.baskets), sales),
    card("Goes with it", ABOUT.companions, lines(companions, "It has only sold alone.")),
    holding("signals", report.signals, signal(report)),
    holding("bundles", report.bundles, bundle(report)),
  );
}

export function storesSection(place, report) {
  const product = ([row, ratio], i) => {
    const { item, name } = report.products[row];
    return [i > 0 && ", ", productLink(item, name), ` ${change(ratio)}`];
  };
  const differing = (label, all) => {
    const its = all.filter(([row]) => report.isIn(place.category, [report.products[row].item])).slice(0, 3);
    return its.length > 0 && html("small", {}, label, its.map(product));
  };
  const line = ({ name, baskets, items, counts, more, less }) => {
    const size = (items / baskets).toLocaleString("en", { maximumFractionDigits: 1 });
    const facts = `${counted(baskets, "basket")} (${percent(baskets / report.baskets)}), of ${size} products on average.`;
    const text = [
      html("p", {}, html("strong", {}, html("bdi", {}, name))),
      html("small", {}, facts),
      differing("More than elsewhere: ", more),
      differing("Less than elsewhere: ", less),
    ];
    return html(
      "li",
      { class: "line" },
      html("div", { class: "text" }, text),
      columns(report.counted(counts), report.calendar),
    );
  };
  const { stores, stores_note: note } = report;
  const about = [
    "The busiest first. +50% means half as much again as a product would sell at the other stores’ rate.",
    note && ` Note that ${note}.`,
  ];
  return (
    stores.length > 0 && card(["Stores", badge(stores.length)], about, firstLines(stores, line, place, "stores", "", 6))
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
