// Unpacks the report's data, and draws the reader's place in it.

import { briefing } from "../../web/page/briefing.js";
import { byId, html, redraw } from "../../web/page/dom.js";
import { connectPicker } from "../../web/page/picker.js";
import { FROM_THE_TOP, currentPlace, go, onMove } from "../../web/page/place.js";
import { setSharedNames } from "../../web/page/words.js";
import { Report, inOrder } from "./data.js";
import { KINDS, bundlesSection, productSection, readingSection, signalsSection } from "./sections.js";
import { storesSection } from "./stores.js";

const report = await Report.unpack(byId("data").textContent);
setSharedNames(report.sharedNames);

const asOptions = (values) => values.map((value) => [value, value]);
const monthName = (month) =>
  new Date(`${month}-15`).toLocaleString("en-GB", { month: "long", year: "numeric", timeZone: "UTC" });
/** Each menu under its name in the place: the text for no choice, and the values with their texts. */
const MENUS = {
  category: ["All categories", asOptions(report.categories)],
  kind: ["Every kind of change", Object.entries(KINDS)],
  month: ["Began in any month", report.months.map((month) => [month, `Began in ${monthName(month)}`])],
  shop: ["All stores", asOptions(inOrder(report.stores.map(({ name }) => name)))],
};

function draw() {
  const place = currentPlace();
  for (const name of Object.keys(MENUS)) {
    // An address can outlive the report that it was made in.
    if (!MENUS[name][1].some(([value]) => value === place[name])) delete place[name];
    byId(name).value = place[name] ?? "";
  }
  redraw(byId("briefing"), briefing(report.briefings[place.category ?? ""]));
  redraw(byId("signal-list"), signalsSection(place, report));
  redraw(byId("bundles"), bundlesSection(place, report));
  redraw(byId("product"), productSection(place, report));
  redraw(byId("store-list"), storesSection(place, report));
}

function connectMenu([name, [all, choices]]) {
  const menu = byId(name);
  menu.hidden = !choices.length;
  menu.append(...[["", all], ...choices].map(([value, text]) => html("option", { value }, text)));
  const reset = { category: FROM_THE_TOP, kind: { signals: null }, month: { signals: null, slide: null } }[name];
  menu.addEventListener("change", () => go({ ...reset, [name]: menu.value }));
}

function sectionLinks() {
  const shown = [...document.querySelectorAll("main > section")].filter((section) => !section.hidden);
  return shown.map((section) => {
    const link = html("button", {}, section.getAttribute("aria-label"));
    link.addEventListener("click", () => section.scrollIntoView());
    return link;
  });
}

byId("plain").remove();
byId("controls").hidden = byId("signals").hidden = byId("products").hidden = false;
byId("signal-menus").hidden = !report.signals.length;
byId("stores").hidden = !report.stores.length;
Object.entries(MENUS).forEach(connectMenu);
redraw(byId("reading"), readingSection(report));
draw();
byId("sections").append(...sectionLinks());

// A product's name leads down to the look-up, and Back leads up again.
let clickedProduct = false;
addEventListener("click", ({ target }) => (clickedProduct = Boolean(target.closest("a.product"))), { capture: true });
addEventListener("click", () => clickedProduct && byId("products").scrollIntoView());
onMove(({ byHistory }) => {
  draw();
  if (byHistory) scrollTo(0, history.state?.scrollY ?? scrollY);
});
const find = async (text) => report.search(text, byId("category").value);
connectPicker(byId("picker"), { find, choose: (item) => go({ item }) });
