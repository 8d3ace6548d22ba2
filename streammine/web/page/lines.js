// A signal, a bundle and a companion, each as one line of a list. The page and the report share them.

import { columns } from "./chart.js";
import { html } from "./dom.js";
import { caveatOf } from "./evidence.js";
import { meter, productLink, productLinks } from "./parts.js";
import { change, counted, decimal, leftNames, listed, percent, rightNames, slideName, times, whole } from "./words.js";

export const KINDS = { rising: "▲ Rising", falling: "▼ Falling", stopped: "■ Stopped" };
const ARRIVALS = { new: "▲ New", again: "▲ Selling again" };
const ENDINGS = { back: "Over", settled: "No longer followed", replaced: "Changed again", withdrawn: "Withdrawn" };
export const ABOUT = {
  signals:
    "Products, or pairs, whose sales changed by far more than chance, largest first. “Expected” is at the old rate.",
  bundles: "Products that really sell together, the strongest first. “Chance” allows for the size of baskets.",
  companions:
    "The best fit first. The share is of the baskets with this product. “Chance” allows for the size of baskets.",
  substitutes: "Products of its category that the same customers buy, but seldom together with it.",
};

function line(kind, text, figure) {
  return html("li", { class: `line ${kind}` }, html("div", { class: "text" }, text), figure);
}

/** One that is over is told by its closing sentence, which has the whole count. One with `range` stands for several. */
export function signalLine(signal, slides, calendar, { inHindsight = false } = {}) {
  const { kind, arrival, since, over, range } = signal;
  const when = ({ end }) => (typeof end === "number" ? `at basket ${whole(end)}` : slideName({ end }, calendar, "end"));
  const facts = range ? `${range.members.length} products of one range` : `noticed ${when(signal)}`;
  const change = ARRIVALS[arrival] ?? KINDS[kind];
  // In hindsight the sentence tells what became of a change that the detector let go.
  const hasEnded = over && !(inHindsight && over.reason === "settled");
  const label = hasEnded ? ending(over) : change;
  const remarks = hasEnded ? ` · was ${change.slice(2).toLowerCase()} · ${facts}` : ` · ${facts}`;
  const member = (each) => html("li", {}, withLinks(each.over ?? each));
  const text = [
    html("span", { class: "kind" }, label, html("span", {}, remarks)),
    html("p", {}, withLinks(range ? { ...together(range.members), text: range.text } : (over ?? signal))),
    range && html("details", {}, html("summary", {}, "Each product"), html("ul", {}, range.members.map(member))),
  ];
  const until = over ? (over.until ?? over.end) : null;
  return line(`${kind}${over ? " over" : ""}`, text, columns(slides, calendar, { since, until }));
}

/** How a signal ended. Its sentence has the dates. */
function ending({ reason, was, items }) {
  if (reason === "back" && was === "stopped" && items.length === 1) return "Selling again";
  return ENDINGS[reason] ?? ENDINGS.back;
}

function together(members) {
  return { items: members.map(({ items }) => items[0]), names: members.map(({ items, names = items }) => names[0]) };
}

const stoppedMark = (text) => html("small", { class: "kind stopped" }, `${KINDS.stopped}${text}`);

/** The signal's sentence, with each product's name as a link. */
function withLinks({ text, items, names = items }) {
  const parts = [];
  items.forEach((item, i) => {
    const at = text.indexOf(names[i]);
    if (at < 0) return;
    parts.push(text.slice(0, at), productLink(item, names[i]));
    text = text.slice(at + names[i].length);
  });
  return [...parts, text];
}

export function bundleLine(bundle, slides, calendar) {
  const { items, count, adjusted_lift: lift, names = items, rules = [], stopped, customers, value } = bundle;
  // It is the least of the items' own ratios, so a companion or a rule of the same items can show more.
  const chance = `at least ${times(lift)} as often as by chance`;
  const subject = items.length === 2 ? "Together" : `All ${items.length} are`;
  const worth = value > 0 ? ` The sales beyond chance come to ${whole(Math.round(value))}.` : "";
  const together = `${subject} in ${basketsOf(count, customers)}, ${chance}.${worth}`;
  const text = [
    html("p", {}, productLinks(bundle)),
    html("small", {}, together, " ", rules[0] && ruleSentence(rules[0])),
    stopped && stoppedMark(`: ${listed(stopped.map((item) => names[items.indexOf(item)]))}`),
  ];
  return line("bundle", text, columns(slides, calendar));
}

function basketsOf(count, customers) {
  return counted(count, "basket") + (customers ? ` of ${counted(customers, "customer")}` : "");
}

function ruleSentence(rule) {
  return `${percent(rule.confidence)} of baskets with ${listed(leftNames(rule))} also have ${listed(rightNames(rule))}.`;
}

export function companionLine(companion) {
  const { item, name, count, confidence, adjusted_lift: lift, stopped, customers } = companion;
  const caveat = caveatOf(companion);
  const reason = `Together in ${basketsOf(count, customers)}, ${caveat ?? `${times(lift)} as often as by chance`}.`;
  const text = [html("p", {}, productLink(item, name)), html("small", {}, reason), stopped && stoppedMark("")];
  return line("companion", text, !caveat && share(confidence));
}

export function substituteLine({ item, name, customers, count, expected, replacement }) {
  const together = `Together in ${counted(count, "basket")}, ${whole(Math.round(expected))} expected.`;
  const reason = `${counted(customers, "customer")} bought both. ${together}`;
  const remark = replacement && " A replacement: it sold in other weeks.";
  return line("substitute", [html("p", {}, productLink(item, name)), html("small", {}, reason, remark)]);
}

/** Which way an item of a comparison differs and by how much, in money or else in baskets. */
export function differenceOf({ count, expected, amount, expected_amount: expectedAmount, only }) {
  const [sold, usual] = amount === undefined ? [count, expected] : [amount, expectedAmount];
  const isMore = sold > usual;
  if (only === "focus") return { isMore, figure: change(null) };
  // An item may take less in more baskets.
  const unit = isMore === count > expected ? "" : " in money";
  return { isMore, figure: usual > 0 && change(sold / usual) + unit };
}

export function differenceLine(difference) {
  const { item, name, count, expected, amount, expected_amount: expectedAmount, customers } = difference;
  const facts = [
    `In ${counted(count, "basket")}, ${expected > 0 && expected < 1 ? "under 1" : whole(Math.round(expected))} expected.`,
    amount !== undefined && `Sales of ${decimal(amount)}, ${decimal(expectedAmount)} expected.`,
    customers > 0 && `${counted(customers, "customer")}.`,
  ];
  const text = [html("p", {}, productLink(item, name)), html("small", {}, facts.filter(Boolean).join(" "))];
  return line("companion", text, html("b", {}, differenceOf(difference).figure));
}

export function share(fraction) {
  return html("span", { class: "share" }, meter(fraction), html("b", {}, percent(fraction)));
}

/** A product's name, with how often it sells. */
export function productHeading({ item, name, count, category }, baskets) {
  const sold = count
    ? `In ${whole(count)} of ${counted(baskets, "basket")} (${percent(count / baskets)})`
    : "None sold";
  return [html("bdi", {}, name), [sold, name !== item && !name.endsWith(`(${item})`) && `code ${item}`, category].filter(Boolean).join(" · ")];
}
