// The table of rules. The daemon searches, sorts and pages; the browser holds one page.

import { html } from "./dom.js";
import { MEASURES, glossary } from "./measures.js";
import { chip, empty, ruleTitle } from "./parts.js";
import { filters, go, goesTo, opensRule } from "./place.js";
import { asSentence, counted, moment, whole } from "./words.js";

const PAGE_SIZE = 25;
const COLUMNS = ["count", "confidence", "adjusted_lift", "lift", "kulczynski", "imbalance_ratio", "growth"];

export async function tableView(place, state) {
  const page = Number(place.page ?? 1);
  const query = { ...filters(place), sort: place.sort ?? "adjusted_lift", reverse: place.reverse };
  const { total, rules } = await state.ask("rules", { ...query, offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE });
  const pages = Math.ceil(total / PAGE_SIZE);
  if (total && page > pages) go({ page: pages }, { replace: true });

  const href = state.address("rules.csv", query);
  const link = { class: "button", "data-key": "csv", href, download: fileName(place, state.status) };
  const summary = await matchSummary(total, place, state, html("a", link, "Download CSV"));
  if (!total) return summary;

  const keys = COLUMNS.filter((key) => state.status.trend || key !== "growth");
  const headings = html(
    "tr",
    {},
    html("th", { scope: "col" }, "Rule"),
    keys.map((key) => heading(key, query)),
  );
  const table = html(
    "table",
    { class: "rules" },
    html("thead", {}, headings),
    html(
      "tbody",
      {},
      rules.map((rule) => row(rule, keys)),
    ),
  );
  return [summary, html("div", { class: "card" }, table), pages > 1 && pager(page, pages), glossary(keys)];
}

/** Such as "rules-store-367-milk-28-Nov-2023.csv". */
function fileName({ segment, category, item, search, trend }, status) {
  const about = ["rules", status.segment_field, segment, category, item, search, trend].join(" ").slice(0, 80);
  const words = `${about} ${moment(status.tick, status)}`.match(/[\p{L}\p{M}\p{N}]+/gu);
  return `${words.join("-")}.csv`;
}

/** How many rules match, with a way to undo each filter that has no field of its own. If none do, why. */
export async function matchSummary(total, { item, cell }, state, beside) {
  const { tick, why_no_rules: why } = state.status;
  if (!tick.rules) return empty("No rules in this window", why && asSentence(why));
  const [product] = await state.products(item ? [item] : []);
  const chips = [
    product &&
      chip(`with ${product.name} ×`, { item: null, page: null }, `Stop showing only rules with ${product.name}`),
    cell && chip("at one dot of the plot ×", { cell: null, page: null }, "Stop showing only the rules at one dot"),
  ];
  return [
    html("div", { class: "summary" }, html("p", {}, counted(total, "rule"), chips), total > 0 && beside),
    !total && empty("No rule matches", "Try fewer words, or clear a filter. The Item view covers every product."),
  ];
}

function heading(sort, query) {
  const active = sort === query.sort;
  const ascending = (sort === "imbalance_ratio") !== Boolean(query.reverse);
  const next = goesTo({ sort, reverse: active && !query.reverse ? true : null, page: null });
  const button = html("button", { title: MEASURES[sort].meaning, "data-key": sort, ...next }, MEASURES[sort].name);
  return html("th", { scope: "col", "aria-sort": active && (ascending ? "ascending" : "descending") }, button);
}

function row(rule, keys) {
  const title = html("th", { scope: "row" }, html("button", opensRule(rule), ruleTitle(rule)));
  return html(
    "tr",
    {},
    title,
    keys.map((key) => html("td", { "data-label": MEASURES[key].name }, MEASURES[key].show(rule))),
  );
}

function pager(page, pages) {
  const turn = (text, to) =>
    html(
      "button",
      { class: "button", "data-key": text, disabled: to < 1 || to > pages, ...goesTo({ page: to }) },
      text,
    );
  return html(
    "div",
    { class: "pager" },
    turn("Previous", page - 1),
    `Page ${whole(page)} of ${whole(pages)}`,
    turn("Next", page + 1),
  );
}
