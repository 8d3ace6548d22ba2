// Where the reader is. All of it lives in the address, so that Back, reload and bookmarks work.

const LISTS = ["basket", "antecedent", "consequent"];
export const NO_RULE = { antecedent: null, consequent: null };
/** Every list at its first page and its first length. */
export const FROM_THE_TOP = Object.fromEntries(
  ["page", "cell", "slide", "companions", "signals", "bundles", "from", "to", "week", "store"].map((name) => [name, null]),
);
const listeners = [];

/** Query parameters from an object: an array repeats its name, and a blank value is left out. */
export function toParameters(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  return new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""));
}

export function currentPlace() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const lists = LISTS.map((name) => [name, parameters.getAll(name)]);
  return { ...Object.fromEntries(parameters), ...Object.fromEntries(lists) };
}

/** Call a function after every move. It is told whether Back, Forward or the address bar made it. */
export const onMove = (listener) => listeners.push(listener);

/** Change some parts of the place; null clears one. With `replace`, Back passes over the place that is left. */
export function go(changes, { replace = false } = {}) {
  const from = currentPlace();
  const to = toParameters({ ...from, ...changes });
  if (String(to) === String(toParameters(from))) return;
  const address = `#${to}`;
  if (replace) {
    history.replaceState(history.state, "", address);
  } else {
    history.replaceState({ ...history.state, scrollY }, "");
    history.pushState({ openedRule: to.has("antecedent") && !from.antecedent.length }, "", address);
  }
  for (const listener of listeners) listener({ byHistory: false });
}

/** Leave no step behind, so that Back leads to the screen before the one that the rule was opened from. */
export function closeRule() {
  if (history.state?.openedRule) history.back();
  else go(NO_RULE, { replace: true });
}

/** Attributes that make a click on an element go somewhere. */
export function goesTo(changes, { replace = false } = {}) {
  return { "data-go": JSON.stringify(changes), "data-replace": replace };
}

export const opensRule = ({ antecedent, consequent }) => goesTo({ antecedent, consequent });

/** With its address, so that it also opens in a new tab. */
export function opensItem(item) {
  const changes = { ...NO_RULE, view: "item", item, companions: null, from: null, to: null };
  return { ...goesTo(changes), href: `#${toParameters({ ...currentPlace(), ...changes })}` };
}

/** What the table and the plot are narrowed to. */
export const filters = ({ search, item, trend, category, cell }) => ({ search, item, trend, category, cell });

export function follow(control) {
  go(JSON.parse(control.dataset.go), { replace: "replace" in control.dataset });
}

addEventListener("popstate", () => listeners.forEach((listener) => listener({ byHistory: true })));
addEventListener("click", (event) => {
  const control = event.target.closest("[data-go]");
  if (control?.matches("a[href]")) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // the browser opens it elsewhere
    event.preventDefault();
  }
  // The second click of a double click lands on whatever has taken the place of the first one's control.
  if (control && (event.detail < 2 || control.closest(".pager"))) follow(control);
});
// Links and shapes that stand in for buttons take the same keys.
addEventListener("keydown", (event) => {
  if (!event.target.matches("[role=button][data-go]") || !["Enter", " "].includes(event.key)) return;
  event.preventDefault();
  event.target.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
});
