// What sells differently: the last seven days against the weeks before, and this store against the others.

import { Refusal } from "./api.js";
import { html } from "./dom.js";
import { differenceLine } from "./lines.js";
import { badge, card, figures, lines, showMore } from "./parts.js";
import { asSentence, counted, decimal, whole } from "./words.js";

const LINES_AT_FIRST = 10;

export async function compareView(place, state) {
  const field = state.status.segment_field;
  const store = { segment: null, focus: `${field}="${place.segment?.replaceAll('"', '""')}"` };
  const cards = [
    comparisonCard(place, state, "week", "The last seven days", "the weeks before", {}),
    field && comparisonCard(place, state, "store", html("bdi", {}, `${field} ${place.segment}`), "the others", store),
  ];
  return html("div", { class: "pair" }, await Promise.all(cards));
}

/** The two sides differ in size, so their money is set against each other by the basket. */
function sideBySide(focus, against, otherSide) {
  if (focus.amount === undefined || !focus.baskets || !against.baskets) return null;
  const perBasket = ({ amount = 0, baskets }) => decimal(amount / baskets);
  const guests = focus.guests ? `, counting ${counted(focus.guests, "guest")}` : "";
  return figures([
    ["Sales", decimal(focus.amount), focus.customers > 0 && `to ${counted(focus.customers, "customer")}${guests}`],
    ["Sales a basket", perBasket(focus), `${perBasket(against)} in ${otherSide}`],
  ]);
}

async function comparisonCard(place, state, name, heading, otherSide, query) {
  const limit = place[name] ?? LINES_AT_FIRST;
  try {
    const answer = await state.ask("compare", { ...query, category: place.category, limit });
    const { focus, against, note, total, differences } = answer;
    const about = [
      `${counted(focus.baskets, "basket")} against ${whole(against.baskets)} in ${otherSide}, the largest difference first. `,
      note && asSentence(note),
    ];
    const rows = lines(differences.map(differenceLine), "Nothing differs by more than chance.");
    return card([heading, badge(total)], about, sideBySide(focus, against, otherSide), rows, showMore(name, differences.length, total));
  } catch (error) {
    if (error instanceof Refusal) return card(heading, asSentence(error.message));
    throw error;
  }
}
