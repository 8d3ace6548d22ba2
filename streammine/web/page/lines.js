// A signal, a bundle and a companion, each as one line of a list. The page and the report share them.

import { columns } from "./chart.js";
import { html } from "./dom.js";
import { meter, productLink, productLinks } from "./parts.js";
import { counted, leftNames, listed, percent, rightNames, slideName, times, whole } from "./words.js";

const ENDINGS = {
  back: "Back to usual",
  settled: "This became the usual level",
  replaced: "A further change followed",
  withdrawn: "Withdrawn",
};
const KINDS = { rising: "▲ Rising", falling: "▼ Falling", stopped: "■ Stopped" };
export const ABOUT = {
  signals: "Products, or pairs, whose sales changed by far more than chance. “Expected” is the count at the old rate.",
  bundles: "Products that really sell together, the strongest first. “Chance” allows for the size of baskets.",
  companions:
    "The best fit first. The share is of the baskets with this product. “Chance” allows for the size of baskets.",
};

function line(kind, text, figure) {
  return html("li", { class: `line ${kind}` }, html("div", { class: "text" }, text), figure);
}

export function signalLine(signal, slides, calendar) {
  const { kind, since, over } = signal;
  const when = ({ end }) => (typeof end === "number" ? `at basket ${whole(end)}` : slideName({ end }, calendar, "end"));
  const dates = ` · noticed ${when(signal)}${over ? ` · over ${when(over)}` : ""}`;
  const text = [
    html("span", { class: "kind" }, KINDS[kind], html("span", {}, dates)),
    html("p", {}, withLinks(signal)),
    over && html("small", {}, ending(over)),
  ];
  return line(`${kind}${over ? " over" : ""}`, text, columns(slides, calendar, { since, until: over?.end ?? null }));
}

/** How a signal ended. Its own sentence tells only of the time until it was noticed, so this adds the whole count. */
function ending({ reason, was, count, expected }) {
  if (reason === "settled" && was === "stopped" && !count) return "Still none sold, and no longer followed.";
  const total = `While it lasted: ${counted(count, "basket")}, ${whole(Math.round(expected))} expected.`;
  return `${ENDINGS[reason] ?? "Over"}. ${total}`;
}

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
  const { items, count, adjusted_lift: lift, rules = [] } = bundle;
  // It is the least of the items' own ratios, so a companion or a rule of the same items can show more.
  const chance = `at least ${times(lift)} as often as by chance`;
  const subject = items.length === 2 ? "Together" : `All ${items.length} are`;
  const together = `${subject} in ${counted(count, "basket")}, ${chance}.`;
  const text = [
    html("p", {}, productLinks(bundle)),
    html("small", {}, together, " ", rules[0] && ruleSentence(rules[0])),
  ];
  return line("bundle", text, columns(slides, calendar));
}

function ruleSentence(rule) {
  return `${percent(rule.confidence)} of baskets with ${listed(leftNames(rule))} also have ${listed(rightNames(rule))}.`;
}

export function companionLine({ item, name, count, confidence, adjusted_lift: lift }) {
  const reason = `Together in ${counted(count, "basket")}, ${times(lift)} as often as by chance.`;
  return line("companion", [html("p", {}, productLink(item, name)), html("small", {}, reason)], share(confidence));
}

export function share(fraction) {
  return html("span", { class: "share" }, meter(fraction), html("b", {}, percent(fraction)));
}

/** A product's name, with how often it sells. */
export function productHeading({ item, name, count, category }, baskets) {
  const sold = count
    ? `In ${whole(count)} of ${counted(baskets, "basket")} (${percent(count / baskets)})`
    : "None sold";
  return [html("bdi", {}, name), [sold, name !== item && `code ${item}`, category].filter(Boolean).join(" · ")];
}
