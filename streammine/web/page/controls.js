// The tabs, fields and menus. They are never rebuilt, so a tick cannot disturb someone typing.

import { ask } from "./api.js";
import { byId, html, redraw } from "./dom.js";
import { connectPicker } from "./picker.js";
import { FROM_THE_TOP, currentPlace, go, onMove } from "./place.js";
import { setSharedNames } from "./words.js";

const MENUS_FRESH_MS = 30_000;
const tabs = document.querySelectorAll("nav button");
const listsRules = (view) => view === "rules" || view === "plot";
let menus = { segments: [], categories: [], listedAt: 0 };

/** `shownState` gives the tick that is on the screen. */
export function connectControls(shownState) {
  for (const tab of tabs) {
    tab.addEventListener("click", () => {
      const { view, item } = currentPlace();
      // A filter carries over, but a product that was only looked up should not narrow the next view unasked.
      const isFilter = listsRules(view) && listsRules(tab.dataset.view);
      go({ view: tab.dataset.view, item: isFilter ? item : null, ...FROM_THE_TOP });
    });
  }
  for (const name of ["trend", "segment", "category"]) {
    byId(name).addEventListener("change", ({ target }) => go({ [name]: target.value, ...FROM_THE_TOP }));
  }
  byId("search").addEventListener("input", ({ target }) => {
    go({ search: target.value, ...FROM_THE_TOP }, { replace: Boolean(currentPlace().search) });
  });
  connectPicker(byId("picker"), {
    find: (search, limit) => findProducts(shownState(), { search, among: "all", limit }),
    choose(item) {
      const { view, basket } = currentPlace();
      go(view === "basket" ? { basket: [...new Set([...basket, item])] } : { item, ...FROM_THE_TOP });
    },
  });
  onMove(showFields);
  showFields();
}

/** The matches in the chosen category or, if it has none, in the others. */
async function findProducts(state, query) {
  const { category } = currentPlace();
  const { items } = await state.ask("items", { ...query, category });
  if (items.length || !category) return items;
  return (await state.ask("items", query)).items.map((product) => ({ ...product, outside: category }));
}

/** Make the fields say what the address does. */
function showFields() {
  const place = currentPlace();
  for (const name of ["search", "trend", "segment", "category"]) {
    if (byId(name).value !== (place[name] ?? "")) byId(name).value = place[name] ?? "";
  }
}

/** Show the controls that the view has a use for. */
export function showControls(place, status) {
  const view = ([...tabs].find((tab) => tab.dataset.view === place.view) ?? tabs[0]).dataset.view;
  for (const tab of tabs) tab.setAttribute("aria-current", tab.dataset.view === view);
  const analyst = listsRules(view);
  byId("search").hidden = !analyst;
  byId("trend").hidden = !analyst || !status.trend;
  const isOverview = view === "findings" || view === "compare";
  byId("picker").hidden = isOverview;
  byId("category").hidden = !status.categories;
  byId("controls").hidden = !status.tick || (isOverview && !status.categories);
  const prompt = { basket: "Add a product", item: "Look up a product" }[view] ?? "Only rules with a product";
  for (const name of ["placeholder", "aria-label"]) byId("picker").querySelector("input").setAttribute(name, prompt);
}

/** Keep the menus of segments and categories complete. Returns what they list, the busiest segment first. */
export async function showMenus(status) {
  byId("segment-control").hidden = !status.segment_field || !status.segments;
  const sizes = `${status.segment_field} ${status.segments} ${status.categories}`;
  if (sizes !== menus.sizes || Date.now() - menus.listedAt > MENUS_FRESH_MS) {
    const answers = await Promise.all([ask("segments"), ask("categories"), ask("shared-names")]);
    const [{ segments }, { categories }, { names }] = answers;
    menus = { segments, categories, sizes, listedAt: Date.now() };
    setSharedNames(names);
    byId("segment-name").textContent = status.segment_field;
    redraw(byId("segment"), options(segments));
    redraw(byId("category"), html("option", { value: "" }, "All categories"), options(categories));
    showFields();
  }
  return menus;
}

function options(values) {
  const inOrder = values.toSorted(new Intl.Collator("en", { numeric: true }).compare);
  return inOrder.map((value) => html("option", { value }, value));
}
