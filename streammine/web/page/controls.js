// The tabs, fields and menus. They are never rebuilt, so a tick cannot disturb someone typing.

import { ask } from "./api.js";
import { byId, html, redraw } from "./dom.js";
import { connectPicker } from "./picker.js";
import { FROM_THE_TOP, currentPlace, go, onMove } from "./place.js";

const MENUS_FRESH_MS = 30_000;
const tabs = document.querySelectorAll("nav button");
let menus = { segments: [], listedAt: 0 };

/** `shownState` gives the tick that is on the screen. */
export function connectControls(shownState) {
  for (const tab of tabs) {
    // The item that was looked up last should not narrow the next view unasked.
    tab.addEventListener("click", () => go({ view: tab.dataset.view, item: null, ...FROM_THE_TOP }));
  }
  for (const name of ["trend", "segment", "category"]) {
    byId(name).addEventListener("change", ({ target }) => go({ [name]: target.value, ...FROM_THE_TOP }));
  }
  byId("search").addEventListener("input", ({ target }) => {
    go({ search: target.value, ...FROM_THE_TOP }, { replace: Boolean(currentPlace().search) });
  });
  connectPicker(byId("picker"), {
    find: async (search) => (await shownState().ask("items", { search, among: "all", limit: 12 })).items,
    choose(item) {
      const { view, basket } = currentPlace();
      go(view === "basket" ? { basket: [...new Set([...basket, item])] } : { item, ...FROM_THE_TOP });
    },
  });
  onMove(showFields);
  showFields();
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
  const analyst = view === "rules" || view === "plot";
  byId("search").hidden = !analyst;
  byId("trend").hidden = !analyst || !status.trend;
  const isOverview = view === "findings" || view === "compare";
  byId("picker").hidden = isOverview;
  byId("category").hidden = !status.categories;
  byId("controls").hidden = !status.tick || (isOverview && !status.categories);
  const prompt = { basket: "Add a product", item: "Look up a product" }[view] ?? "Only rules with a product";
  for (const name of ["placeholder", "aria-label"]) byId("picker").querySelector("input").setAttribute(name, prompt);
}

/** Keep the menus of segments and categories complete. Returns true if it has moved on to the busiest segment. */
export async function showMenus(status, place) {
  byId("segment-control").hidden = !status.segment_field || !status.segments;
  const segmentsDiffer = status.segment_field && status.segments !== menus.segments.length;
  if (segmentsDiffer || Date.now() - menus.listedAt > MENUS_FRESH_MS) {
    const [{ segments }, { categories }] = await Promise.all([ask("segments"), ask("categories")]);
    menus = { segments, listedAt: Date.now() };
    byId("segment-name").textContent = status.segment_field;
    redraw(byId("segment"), options(segments));
    redraw(byId("category"), html("option", { value: "" }, "All categories"), options(categories));
    showFields();
  }
  if (place.segment || !menus.segments.length) return false;
  go({ segment: menus.segments[0] }, { replace: true });
  return true;
}

function options(values) {
  const inOrder = values.toSorted(new Intl.Collator("en", { numeric: true }).compare);
  return inOrder.map((value) => html("option", { value }, value));
}
