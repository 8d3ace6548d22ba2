// Asks the daemon.

import { toParameters } from "./place.js";
import { nameOf } from "./words.js";

/** Relative, so that a proxy may serve the page under any path; absolute, to shed any password typed in the address. */
function address(path, values) {
  return new URL(`api/${path}?${toParameters(values)}`, location.origin + location.pathname).href;
}

/** The daemon answered, and said no. */
export class Refusal extends Error {}

/** The token has changed since the page was loaded. */
export class SignedOut extends Error {}

export async function ask(path, values = {}, patience = 60_000) {
  const headers = { "X-Requested-With": "streammine" }; // see access.py
  const response = await fetch(address(path, values), { headers, signal: AbortSignal.timeout(patience) });
  if (response.status === 401) throw new SignedOut();
  const answer = await response.json();
  if (!response.ok) throw new Refusal(answer.error);
  return answer;
}

/** One segment in one snapshot of the daemon. Every view, dialog and download reads one of these, so that all agree. */
export class TickState {
  #answers = new Map();

  constructor(status, segment) {
    this.status = status;
    this.segment = segment;
  }

  address(path, values) {
    return address(path, this.#pinned(values));
  }

  /** The answer as of this tick. It cannot change, so it is asked for once. */
  ask(path, values = {}) {
    const key = this.address(path, values);
    if (!this.#answers.has(key)) {
      const answer = ask(path, this.#pinned(values));
      answer.catch(() => this.#answers.delete(key));
      this.#answers.set(key, answer);
    }
    return this.#answers.get(key);
  }

  /** For each slide of the window, how many baskets hold all of these items. */
  async slides(items) {
    return (await this.ask("counts", { item: items })).slides;
  }

  /** The same over all segments. Count windows have no slides in common. */
  async chainSlides(items) {
    return this.status.tick.end ? (await this.ask("counts", { item: items, segment: null })).slides : [];
  }

  /** Each of these items with its name, its count and its category. */
  async products(items) {
    if (!items.length) return [];
    const found = (await this.ask("items", { item: items, limit: items.length, among: "all" })).items;
    return items.map((item) => {
      const product = found.find((each) => each.item === item) ?? { item, count: 0 };
      return { ...product, name: nameOf(item, product.name) };
    });
  }

  #pinned(values) {
    return { segment: this.segment, ...values, at: this.status.at };
  }
}
