// The Stores section: a list of them all, or one store with every way in which it differs.

import { columns } from "../../web/page/chart.js";
import { html } from "../../web/page/dom.js";
import { differenceLine, differenceOf } from "../../web/page/lines.js";
import { badge, card, chip, lines, productLink } from "../../web/page/parts.js";
import { counted, percent, whole } from "../../web/page/words.js";
import { firstLines, within } from "./sections.js";

const STORES_AT_FIRST = 6;
const NAMED = 3;

export function storesSection(place, report) {
  const { stores, stores_note: note } = report;
  const about = [
    "+50% means half as much again as a product would sell at the other stores’ rate.",
    note && ` Note that ${note}.`,
  ];
  const differences = (store) =>
    store.differences
      .filter(({ item }) => report.isIn(place.category, [item]))
      .map((each) => ({ ...each, name: report.product(each.item)?.name }));
  const chosen = stores.find(({ name }) => name === place.shop);
  if (chosen) {
    const its = differences(chosen);
    const none = `Nothing${within(place.category)} differs by more than chance.`;
    const heading = [html("bdi", {}, chosen.name), badge(its.length), chip("All stores", { shop: null })];
    return card(heading, [facts(chosen, place, report), " ", about], lines(its.map(differenceLine), none));
  }
  const listed = place.category ? stores.filter((store) => differences(store).length) : stores;
  const line = (store) => storeLine(store, differences(store), place, report);
  const none = `No store differs${within(place.category)} by more than chance.`;
  const order = place.category ? `Those that differ in ${place.category}, the busiest first. ` : "The busiest first. ";
  const list = firstLines(listed, line, place, "stores", none, STORES_AT_FIRST);
  return card(["Stores", badge(listed.length)], [order, about], list);
}

function facts({ baskets, items }, { category }, report) {
  const size = (items / baskets).toLocaleString("en", { maximumFractionDigits: 1 });
  const all = `${counted(baskets, "basket")}${category ? " of any category" : ""}`;
  return `${all} (${percent(baskets / report.baskets)}), of ${size} products on average.`;
}

function storeLine(store, differences, place, report) {
  const product = (each, i) => [i > 0 && ", ", productLink(each.item, each.name), " ", differenceOf(each).figure];
  const named = (label, isMore) => {
    const its = differences.filter((each) => differenceOf(each).isMore === isMore);
    const rest = its.length > NAMED && ` and ${whole(its.length - NAMED)} more`;
    return its.length > 0 && html("small", {}, label, its.slice(0, NAMED).map(product), rest);
  };
  const all = differences.length > 0 && chip(counted(differences.length, "difference"), { shop: store.name });
  const text = [
    html("p", {}, html("strong", {}, html("bdi", {}, store.name)), " ", all),
    html("small", {}, facts(store, place, report)),
    named("More than elsewhere: ", true),
    named("Less than elsewhere: ", false),
  ];
  const chart = !place.category && columns(report.counted(store.counts), report.calendar);
  return html("li", { class: "line" }, html("div", { class: "text" }, text), chart);
}
