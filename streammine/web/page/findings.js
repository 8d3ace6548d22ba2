// The first view: the briefing, then signals and bundles.

import { briefing } from "./briefing.js";
import { html } from "./dom.js";
import { ABOUT, KINDS, bundleLine, signalLine } from "./lines.js";
import { badge, card, lines, showMore } from "./parts.js";
import { goesTo } from "./place.js";
import { whole } from "./words.js";

const LINES_AT_FIRST = 5;

export async function findingsView(place, state) {
  const { category } = place;
  const { fill } = state.status;
  const within = category ? ` in ${category}` : "";
  const noSignals = `Nothing${within} has changed by more than chance.`;
  const noBundles = `No products${within} sell together by more than chance${fill < 1 ? " yet" : ""}.`;
  const cards = [
    signalsCard(place, state, { category, kind: place.kind }, fill < 1 ? `${noSignals} The window is still filling.` : noSignals),
    bundlesCard(place, state, { category }, noBundles),
  ];
  const [opening, ...shown] = await Promise.all([state.ask("briefing", { category }), ...cards]);
  return [briefing(opening.briefing), html("div", { class: "pair" }, shown)];
}

/** With nothing to show and no `otherwise` to say, there is no card. */
export async function signalsCard(place, state, query, otherwise) {
  const { status } = state;
  if (!status.signals) return null;
  const limit = place.signals ?? LINES_AT_FIRST;
  const { total, standing, kinds, signals } = await state.ask("signals", { ...query, ranges: true, limit });
  if (!total && !otherwise) return null;
  const slides = ({ items, segments }) => (segments ? state.chainSlides(items) : state.slides(items));
  const line = async (signal) => signalLine(signal, signal.range ? [] : await slides(signal), status);
  const rows = [
    "kind" in query && kindChips(kinds, query.kind),
    lines(await Promise.all(signals.map(line)), query.kind ? "None of this kind." : otherwise),
  ];
  const heading = ["Signals", html("span", { class: "badge" }, `${whole(standing)} standing`)];
  return card(heading, ABOUT.signals, rows, showMore("signals", signals.length, total));
}

/** Narrows the signals to one kind. `counts` has each kind that there is. */
function kindChips(counts, chosen) {
  const kinds = Object.keys(KINDS).filter((kind) => counts[kind] || kind === chosen);
  if (kinds.length < 2 && !chosen) return null;
  const choice = (text, kind) =>
    html(
      "button",
      { class: `chip ${kind ?? "steady"}`, "aria-pressed": String(kind === (chosen ?? null)), ...goesTo({ kind, signals: null }) },
      text,
    );
  const choices = kinds.map((kind) => choice(`${KINDS[kind]} ${whole(counts[kind] ?? 0)}`, kind));
  return html("div", { class: "chips", role: "group", "aria-label": "Kind of change" }, choice("All", null), choices);
}

export async function bundlesCard(place, state, query, otherwise) {
  const { total, bundles } = await state.ask("bundles", { ...query, limit: place.bundles ?? LINES_AT_FIRST });
  const line = async (bundle) => bundleLine(bundle, await state.slides(bundle.items), state.status);
  const rows = lines(await Promise.all(bundles.map(line)), otherwise);
  if (!total && !otherwise) return null;
  return card(["Bundles", badge(total)], ABOUT.bundles, rows, showMore("bundles", bundles.length, total));
}
