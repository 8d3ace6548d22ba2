// One product: how it sells, what goes with it, and the signals, bundles and rules that hold it.

import { Refusal } from "./api.js";
import { columns } from "./chart.js";
import { html } from "./dom.js";
import { caveatOf, findingsFirst } from "./evidence.js";
import { bundlesCard, signalsCard } from "./findings.js";
import { ABOUT, companionLine, productHeading, share, substituteLine } from "./lines.js";
import { badge, card, chip, empty, figures, lines, productCards, ruleTitle, showMore } from "./parts.js";
import { opensRule } from "./place.js";
import { decimal, whole } from "./words.js";

const LINES_AT_FIRST = 8;
const MOST_LINES = 1000;
const SPARE_COMPANIONS = 40;

export async function itemView(place, state) {
  const { category } = place;
  const item = place.item ?? (await state.ask("items", { category, among: "sold", limit: 1 })).items[0]?.item;
  if (!item) return empty("Nothing sold in this window", "Look up a product above, or choose another category.");

  const [[product], sold, slides, companions, substitutes, signals, bundles, rules] = await Promise.all([
    state.products([item]),
    state.ask("sales", { item }),
    state.slides([item]),
    companionsCard(place, state, item),
    substitutesCard(state, item),
    signalsCard(place, state, { item }),
    bundlesCard(place, state, { item, category }),
    ruleCards(place, state, item),
  ]);
  const sales = card(
    ...productHeading(product, state.status.tick.baskets),
    salesFigures(sold.sales[0] ?? {}),
    columns(slides, state.status, { large: true }),
  );
  return [productCards(sales, companions, signals, substitutes, bundles), rules];
}

/** Null if the input has neither money nor customers. */
function salesFigures({ count, amount, customers }) {
  const rows = [
    amount !== undefined && ["Sales", decimal(amount), count > 0 && `${decimal(amount / count)} a basket`],
    customers > 0 && ["Customers", whole(customers), "not counting guests"],
  ];
  return rows.some(Boolean) ? figures(rows) : null;
}

async function companionsCard({ category, companions: limit = LINES_AT_FIRST }, state, item) {
  const shown = Number(limit);
  const { companions } = await state.ask("companions", { item, category, limit: shown + SPARE_COMPANIONS });
  const within = category ? ` in ${category}` : "";
  const noFinding = `Nothing${within} clearly sells with it by more than chance.`;
  const nothing = `Nothing${within} has sold with it often enough to tell.`;
  const more = companions.filter((each) => !caveatOf(each)).length > shown && showMore("companions", shown, Infinity);
  return card("Goes with it", ABOUT.companions, findingsFirst(companions, shown, companionLine, noFinding, nothing), more);
}

/** There is no card without customers and categories, or for a product that has no substitute. */
async function substitutesCard(state, item) {
  try {
    const { substitutes } = await state.ask("substitutes", { item, segment: null, limit: LINES_AT_FIRST });
    return substitutes.length > 0 && card("Bought instead", ABOUT.substitutes, lines(substitutes.map(substituteLine)));
  } catch (error) {
    if (error instanceof Refusal) return null;
    throw error;
  }
}

async function ruleCards(place, state, item) {
  const { category } = place;
  const around = await state.ask("neighbours", { item, category, limit: MOST_LINES });
  if (!around.from.length && !around.to.length) return null;

  const sideCard = (side, heading, explanation) => {
    const links = around[side].slice(0, place[side] ?? LINES_AT_FIRST);
    const more = showMore(side, links.length, around[side].length, MOST_LINES);
    return card([heading, badge(around[side].length)], explanation, lines(links.map(ruleLine), "None."), more);
  };
  const all = chip("All its rules", { view: "rules", item, search: null, trend: null, page: null });
  const meaning = "The share is the rule’s confidence: of baskets with the left side, those with the right.";
  return [
    html("div", { class: "summary" }, html("p", {}, "Rules, by the shortest one for each product"), all),
    html(
      "div",
      { class: "pair" },
      sideCard("from", "Products that lead to it", meaning),
      sideCard("to", "Products that it leads to", meaning),
    ),
  ];
}

function ruleLine(link) {
  const rule = { ...link, antecedent: link.because, antecedent_names: link.because_names };
  return html(
    "li",
    {},
    html(
      "button",
      { class: "line rule", ...opensRule(rule) },
      html("span", { class: "text" }, ruleTitle(rule)),
      share(link.confidence),
    ),
  );
}
