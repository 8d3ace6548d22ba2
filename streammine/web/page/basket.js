// A basket to try recommendations on.

import { html } from "./dom.js";
import { caveatOf, findingsFirst } from "./evidence.js";
import { share } from "./lines.js";
import { card, chip } from "./parts.js";
import { goesTo } from "./place.js";
import { counted, listed, nameOf, namesOf, whole } from "./words.js";

const OFFERS_SHOWN = 10;
const OFFERS_WEIGHED = 50;

export async function basketView({ basket, category }, state) {
  const [offers, bestSellers, held] = await Promise.all([
    state.ask("recommend", { item: basket, category, limit: OFFERS_WEIGHED, evidence: true }),
    state.ask("items", { category, among: "sold", limit: basket.length ? 0 : 8 }),
    state.products(basket),
  ]);
  const takeOut = ({ item, name }) =>
    chip(`${name} ×`, { basket: basket.filter((other) => other !== item) }, `Take out ${name}`);
  const putIn = ({ item, name }) => chip(`+ ${nameOf(item, name)}`, { basket: [item] }, `Add ${nameOf(item, name)}`);
  const unsold = held.filter(({ count }) => !count).map(({ name }) => name);
  const within = category ? ` in ${category}` : "";
  const noFinding = `Nothing${within} clearly sells with these by more than chance.`;
  const nothing = basket.length
    ? `Nothing else${within} has sold with these. ${category ? "Choose another category." : "Add another."}`
    : "Add a product to see what goes with it.";

  return html(
    "div",
    { class: "pair" },
    card(
      "In the basket",
      basket.length ? "Add more above, or choose one to take it out." : "Type a product above, or pick a best seller.",
      html("div", { class: basket.length ? "chips held" : "chips" }, held.map(takeOut), bestSellers.items.map(putIn)),
      unsold.length > 0 && html("p", { class: "quiet" }, `Not sold in this window: ${listed(unsold)}.`),
    ),
    card(
      "Goes with it",
      "The best fit for the whole basket first. The share is of the baskets with the product named. Choose one to add it.",
      findingsFirst(offers.items, OFFERS_SHOWN, (each) => offer(each, basket), noFinding, nothing),
    ),
  );
}

function offer(link, basket) {
  const because = listed(namesOf(link.because, link.because_names));
  const caveat = caveatOf(link);
  const together = `In ${whole(link.count)} of the ${counted(link.antecedent_count, "basket")} with ${because}`;
  const reason = html("small", {}, caveat ? `${together}, ${caveat}.` : `${together}.`);
  const text = html("span", { class: "text" }, html("strong", {}, nameOf(link.item, link.name)), reason);
  const figure = !caveat && share(link.confidence);
  return html(
    "li",
    {},
    html("button", { class: "line", ...goesTo({ basket: [...basket, link.item] }) }, text, figure),
  );
}
