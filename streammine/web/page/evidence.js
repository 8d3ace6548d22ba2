// Which companions and offers are findings. The daemon ranks all that have sold together, even once.

import { html } from "./dom.js";
import { lines } from "./parts.js";
import { whole } from "./words.js";

const FEWEST_BASKETS = 3;
const STANDARD_ERRORS = 2.5;

/** Why a pair is no finding, in words, or null if it is one. */
export function caveatOf({ count, adjusted_lift: ratio, few_customers: hasFewCustomers }) {
  if (count < FEWEST_BASKETS) return "too few to tell";
  if (hasFewCustomers) return "but of too few customers to tell";
  if (ratio <= 1) return "no more often than by chance";
  // That of a Poisson count from its expectation, which is count / ratio. Its root is in standard errors.
  const deviance = 2 * count * (Math.log(ratio) - 1 + 1 / ratio);
  return deviance < STANDARD_ERRORS ** 2 ? "which may be chance" : null;
}

/** The first `limit` findings. Where they leave room, the rest follow, folded away. */
export function findingsFirst(pairs, limit, line, noFinding, noPair) {
  const findings = pairs.filter((pair) => !caveatOf(pair)).slice(0, limit);
  const rest = pairs.filter(caveatOf).slice(0, limit - findings.length);
  const summary = html("summary", {}, `${whole(rest.length)} that may be chance`);
  return [
    lines(findings.map(line), pairs.length ? noFinding : noPair),
    rest.length > 0 && html("details", { class: "maybe-chance" }, summary, lines(rest.map(line))),
  ];
}
