// Numbers, times and rules as people say them.

const UNITS = { d: "day", h: "hour", m: "minute", s: "second" };

export const whole = (number) => number.toLocaleString("en");
export const decimal = (number) => number.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

export function times(ratio) {
  const digits = ratio >= 10 ? 0 : ratio < 0.1 ? 2 : 1;
  return `${ratio.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits })}×`;
}

/** Sales over those expected, as "+50%". With none expected there is no ratio. */
export function change(ratio) {
  if (ratio === null) return "(only here)";
  if (ratio === 0) return "(none here)";
  return (ratio - 1).toLocaleString("en", { style: "percent", signDisplay: "always" });
}

export function percent(share) {
  // 100% is kept for what always holds.
  const shown = share < 1 ? Math.min(share, 0.99) : share;
  return shown.toLocaleString("en", { style: "percent", maximumSignificantDigits: 2 });
}

/** What follows "every" or "the": "28d" is "28 days", "1d" is "day", and "10000" is "10,000 baskets". */
export function stretch(text) {
  return counted(parseFloat(text), UNITS[text.at(-1)] ?? "basket").replace(/^1 /, "");
}

/** "a day", "a week", "every 6 hours", or "in each 500". */
export function eachSlide({ slide }) {
  if (!UNITS[slide.at(-1)]) return `in each ${whole(Number(slide))}`;
  return { "1d": "a day", "7d": "a week", "1h": "an hour", "1m": "a minute" }[slide] ?? `every ${stretch(slide)}`;
}

const formats = new Map(); // making one takes far longer than using it

function formatTime(time, options) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat("en-GB", options));
  return formats.get(key).format(time);
}

/** A slide by its dates, or by its baskets' numbers. With `edge`, only its "start" or its "end". */
export function slideName({ start, end }, { slide, timezone, years }, edge) {
  const byDays = slide.endsWith("d");
  const clock = byDays
    ? {}
    : { hour: "2-digit", minute: "2-digit", second: slide.endsWith("s") ? "2-digit" : undefined };
  const style = { day: "numeric", month: "short", year: years ? "numeric" : undefined, timeZone: timezone, ...clock };
  const isCount = typeof end === "number";
  const from = () => (isCount ? `#${whole(start + 1)}` : formatTime(Date.parse(start), style));
  const to = () => (isCount ? `#${whole(end)}` : formatTime(Date.parse(end) - (byDays ? 1 : 0), style));
  if (edge) return edge === "start" ? from() : to();
  return from() === to() ? from() : `${from()} to ${to()}`;
}

export function ago(seconds) {
  if (seconds < 2) return "just now";
  const [size, unit] = [
    [86_400, "day"],
    [3600, "hour"],
    [60, "minute"],
    [1, "second"],
  ].find(([size]) => seconds >= size);
  return `${counted(Math.floor(seconds / size), unit)} ago`;
}

/** When a tick's window ends. One that ends at midnight is named for its last day. */
export function moment({ tick, end }, { slide, timezone }) {
  if (!end) return `tick ${whole(tick)}`;
  const byDays = slide.endsWith("d");
  const timeStyle = byDays ? undefined : slide.endsWith("s") ? "medium" : "short";
  const date = new Date(Date.parse(end) - (byDays ? 1 : 0));
  return date.toLocaleString("en-GB", { dateStyle: "medium", timeStyle, timeZone: timezone });
}

export const asSentence = (note) => `${note[0].toUpperCase()}${note.slice(1)}.`;

let sharedNames = new Set();

/** Learn the display names that several products have. */
export function setSharedNames(names) {
  sharedNames = new Set(names);
}

/** What a product is called. Its code tells it from others of the same name. */
export function nameOf(item, name) {
  return sharedNames.has(name) ? `${name} (${item})` : (name ?? item);
}

export const namesOf = (items, names) => items?.map((item, i) => nameOf(item, names?.[i])) ?? names;
export const leftNames = (rule) => namesOf(rule.antecedent, rule.antecedent_names);
export const rightNames = (rule) => namesOf(rule.consequent, rule.consequent_names);
export const listed = (names) => new Intl.ListFormat("en-GB").format(names);
export const ruleText = (rule) => `${leftNames(rule).join(" + ")} → ${rightNames(rule).join(" + ")}`;
