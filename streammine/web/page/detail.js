// One rule: its counts slide by slide, its 2×2 table and its measures.

import { columns } from "./chart.js";
import { html } from "./dom.js";
import { MEASURES } from "./measures.js";
import { chip, figures, productLink, ruleTitle, side } from "./parts.js";
import { NO_RULE, filters } from "./place.js";
import { cellOf } from "./plot.js";
import { windowName } from "./status.js";
import { counted, leftNames, listed, moment, percent, rightNames, whole } from "./words.js";

const SHOWN = ["support", "confidence", "adjusted_lift", "lift", "kulczynski", "imbalance_ratio"];

export async function ruleDetail(place, state) {
  const { antecedent, consequent } = place;
  const items = [...antecedent, ...consequent];
  const [{ history, customers }, slides, products] = await Promise.all([
    state.ask("rule", { antecedent, consequent }),
    state.slides(items),
    state.products(items),
  ]);
  const names = products.map(({ name }) => name);
  const sides = { antecedent: names.slice(0, antecedent.length), consequent: names.slice(antecedent.length) };
  const store = place.segment && ` · ${state.status.segment_field} ${place.segment}`;
  const last = history.findLast(({ rule }) => rule);
  const stale = last ? `No longer a rule. Its figures are from ${moment(last, state.status)}.` : "This is not a rule.";
  return [
    html("h2", { id: "detail-title" }, ruleTitle(sides)),
    html("p", { class: "scope" }, windowName(state.status), store && store),
    last !== history.at(-1) && html("p", { class: "notice" }, stale),
    last && html("p", {}, summary(last.rule)),
    customers > 0 && html("p", {}, `${counted(customers, "customer")} bought them together in this window.`),
    last && place.view === "plot" && (await othersAtItsDot(last.rule, place, state)),
    html("h3", {}, "Baskets with all of these items"),
    columns(slides, state.status, { large: true }),
    last && [html("h3", {}, "Baskets in the window"), twoByTwo(last.rule), measures(last.rule)],
    html(
      "p",
      { class: "look-up" },
      "Look up ",
      products.map(({ item, name }, i) => [i > 0 && " · ", productLink(item, name)]),
    ),
  ];
}

function summary(rule) {
  const [left, right] = [listed(leftNames(rule)), listed(rightNames(rule))];
  const usual = percent(rule.consequent_count / rule.baskets);
  return `${percent(rule.confidence)} of baskets with ${left} also have ${right}, against ${usual} of all baskets.`;
}

async function othersAtItsDot(rule, place, state) {
  const cell = cellOf(rule);
  const { total } = await state.ask("rules", { ...filters(place), cell, limit: 0 });
  const all = { ...NO_RULE, view: "rules", cell, page: null };
  return total > 1 && html("div", { class: "chips" }, chip(`${counted(total - 1, "more rule")} at this dot`, all));
}

function twoByTwo(rule) {
  const { count: both, antecedent_count: left, consequent_count: right, baskets } = rule;
  const row = (heading, withRight, all) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, heading),
      [withRight, all - withRight, all].map((count) => html("td", {}, whole(count))),
    );
  const headings = [["With ", side(rightNames(rule))], "Without", "All"].map((text) =>
    html("th", { scope: "col" }, text),
  );
  return html(
    "table",
    { class: "two-by-two" },
    html("thead", {}, html("tr", {}, html("td"), headings)),
    html(
      "tbody",
      {},
      row(["With ", side(leftNames(rule))], both, left),
      row("Without", right - both, baskets - left),
      row("All", right, baskets),
    ),
  );
}

function measures(rule) {
  const shown = [...(rule.previous_baskets ? ["growth"] : []), ...SHOWN].map((key) => MEASURES[key]);
  return figures(shown.map(({ name, show, meaning }) => [name, show(rule), meaning]));
}
