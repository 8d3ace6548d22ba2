// A field that offers products as you type.

import { html, redraw } from "./dom.js";
import { onMove } from "./place.js";
import { counted } from "./words.js";

const STEPS = { ArrowDown: 1, ArrowUp: -1 };
const MOST_OFFERED = 10;

/**
 * `find(text, limit)` gives the matches, best first: `{item, name, count, match}`, with `outside` if they are not in
 * the chosen category. Enter takes the one product that is named in full, or the only one whose words start so.
 * Otherwise it leaves the choice open.
 */
export function connectPicker(form, { find, choose }) {
  const field = form.querySelector("input");
  const list = form.querySelector("[role=listbox]");
  let offered = [];
  let active = -1;

  function show(matches, remark) {
    offered = matches.slice(0, MOST_OFFERED);
    const remarks = [
      matches[0]?.outside && `None in ${matches[0].outside}. These are in other categories.`,
      remark,
      matches.length > offered.length && "More match: these sell best. Add a word to narrow it.",
    ].filter(Boolean);
    const said = remarks.length > 0 && html("li", { class: "quiet", role: "status" }, remarks.join(" "));
    redraw(list, said, offered.map(option));
    list.hidden = !matches.length && !remark;
    field.setAttribute("aria-expanded", !list.hidden);
    highlight(-1);
  }

  function highlight(at) {
    active = at;
    const options = list.querySelectorAll("[role=option]");
    options.forEach((each, i) => each.setAttribute("aria-selected", i === at));
    options[at]?.scrollIntoView({ block: "nearest" });
    field.setAttribute("aria-activedescendant", options[at]?.id ?? "");
  }

  function take({ item }) {
    field.value = "";
    show([]);
    choose(item);
  }

  async function look({ entered }) {
    const text = field.value;
    const matches = text.trim() ? await find(text, MOST_OFFERED + 1).catch(() => null) : [];
    if (text !== field.value) return;
    if (!matches) return show([], "The search failed. Try again.");
    const named = matches.filter(({ match }) => match === "name");
    const best = named.length ? named : matches.filter(({ match }) => match !== "part");
    if (entered && best.length === 1) take(best[0]);
    else if (matches.length) show(matches, entered && "Which one?");
    else show([], text.trim() ? "No product has that name or code." : null);
  }

  field.addEventListener("input", () => {
    highlight(-1);
    look({ entered: false });
  });
  field.addEventListener("keydown", (event) => {
    if (event.key === "Escape") show([]);
    if (!(event.key in STEPS) || !offered.length) return;
    event.preventDefault();
    highlight(Math.min(Math.max(active + STEPS[event.key], 0), offered.length - 1));
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (active < 0) look({ entered: true });
    else take(offered[active]);
  });
  form.addEventListener("focusout", ({ relatedTarget }) => form.contains(relatedTarget) || show([]));
  list.addEventListener("mousedown", (event) => event.preventDefault()); // the field keeps the focus
  list.addEventListener("click", ({ target }) => {
    const chosen = target.closest("[role=option]");
    if (chosen) take(offered[chosen.dataset.at]);
  });
  onMove(() => show([]));
}

function option({ item, name, count, category }, at) {
  const sold = count ? counted(count, "basket") : "none sold";
  const facts = [name !== item && item, category, sold].filter(Boolean).join(" · ");
  return html(
    "li",
    { role: "option", id: `product-${at}`, "data-at": at },
    html("bdi", {}, name),
    html("small", {}, facts),
  );
}
