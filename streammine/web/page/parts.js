// Small pieces that several views share, and the report too.

import { html, svg } from "./dom.js";
import { goesTo, opensItem } from "./place.js";
import { leftNames, nameOf, rightNames, whole } from "./words.js";

const joined = (parts) => parts.map((part, i) => [i > 0 && html("span", { class: "joiner" }, " + "), part]);

/** `bdi` keeps a right-to-left name from reordering the rule around it. */
export const side = (names) => joined(names.map((name) => html("bdi", {}, name)));

export const ruleTitle = (rule) => [
  side(leftNames(rule)),
  html("span", { class: "joiner" }, " → "),
  side(rightNames(rule)),
];

/** A product's name, which leads to its own view. An anchor, since a button cannot wrap with the text around it. */
export function productLink(item, name) {
  return html("a", { class: "product", role: "button", ...opensItem(item) }, html("bdi", {}, nameOf(item, name)));
}

export const productLinks = ({ items, names }) => joined(items.map((item, i) => productLink(item, names?.[i])));

export function meter(share) {
  return svg("svg", { class: "meter", "aria-hidden": true }, svg("rect", { width: `${100 * share}%`, height: "100%" }));
}

export function chip(text, changes, label) {
  return html("button", { class: "chip", "aria-label": label, ...goesTo(changes) }, text);
}

export function empty(heading, ...advice) {
  return html(
    "div",
    { class: "empty" },
    html("h2", {}, heading),
    advice.map((text) => html("p", {}, text)),
  );
}

export function card(heading, explanation, ...content) {
  const header = html("header", {}, html("h2", { tabindex: -1 }, heading), explanation && html("p", {}, explanation));
  return html("section", { class: "card" }, header, content);
}

/** The cards about one product, in the order in which a phone shows them. */
export function productCards(sales, companions, ...findings) {
  return html("div", { class: "product-cards" }, sales, companions, html("div", { class: "stack" }, findings));
}

export const badge = (number) => html("span", { class: "badge" }, whole(number));

/** A card's lines, or what to say if there are none. */
export function lines(rows, otherwise) {
  return rows.length ? html("ol", { class: "lines" }, rows) : html("p", { class: "quiet" }, otherwise);
}

/** The button under a list that is cut short. The place keeps the list's length under `name`. */
export function showMore(name, shown, total, step = 20) {
  const text = total - shown > step ? "Show more" : `Show all ${whole(total)}`;
  const longer = goesTo({ [name]: shown + step }, { replace: true });
  return total > shown && html("button", { class: "more", "data-key": `more ${name}`, ...longer }, text);
}

/** Labelled figures, from rows of a name, a value and a remark. */
export function figures(rows) {
  const figure = ([name, value, remark]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, html("strong", {}, value), html("small", {}, remark)));
  return html("dl", { class: "figures" }, rows.filter(Boolean).map(figure));
}
