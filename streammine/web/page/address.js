// Puts right an address that was mistyped, or that has outlived the settings under which it was bookmarked.

import { MEASURES } from "./measures.js";
import { FROM_THE_TOP } from "./place.js";

const isNumber = (text) => /^\d{1,6}$/.test(text);

/** For each part of the place, whether this daemon can show a value of it. */
function tests(status, { views, categories }) {
  return {
    ...Object.fromEntries(Object.keys(FROM_THE_TOP).map((name) => [name, isNumber])),
    page: (page) => isNumber(page) && page > 0,
    view: (view) => views.includes(view),
    segment: () => Boolean(status.segment_field),
    category: (category) => categories.includes(category),
    kind: (kind) => ["rising", "falling", "stopped"].includes(kind),
    trend: (trend) => status.trend && ["rising", "steady", "fading"].includes(trend),
    sort: (sort) => Object.hasOwn(MEASURES, sort) && (status.trend || sort !== "growth"),
    reverse: (reverse) => reverse === "true",
    search: (search) => search.length <= 200,
    item: (item) => item.trim() !== "",
  };
}

/** The changes that drop what cannot be shown, and a remark that says so. Null if all is well. */
export function correction(place, status, choices) {
  const wrong = Object.entries(tests(status, choices))
    .filter(([name, fits]) => name in place && !fits(place[name]))
    .map(([name]) => name);
  const sides = ["antecedent", "consequent"].filter((side) => place[side].length);
  if (sides.length === 1) wrong.push(...sides);
  if (!wrong.length) return null;
  const parts = wrong.map((name) => `${name} “${place[name]}”`).join(", ");
  return {
    changes: Object.fromEntries(wrong.map((name) => [name, null])),
    remark: `The address asked for what cannot be shown here, so that was left out: ${parts}.`,
  };
}
