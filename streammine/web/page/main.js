// Follows the daemon's ticks, and draws the reader's place from one tick's state.

import { correction } from "./address.js";
import { Refusal, SignedOut, TickState, ask } from "./api.js";
import { basketView } from "./basket.js";
import { compareView } from "./compare.js";
import { connectControls, showControls, showMenus } from "./controls.js";
import { ruleDetail } from "./detail.js";
import { byId, focusOn, identity, redraw } from "./dom.js";
import { findingsView } from "./findings.js";
import { itemView } from "./item.js";
import { empty } from "./parts.js";
import { NO_RULE, closeRule, currentPlace, go, onMove, toParameters } from "./place.js";
import { plotView, refreshPlotTip } from "./plot.js";
import { drawAndScroll } from "./scroll.js";
import { remark, showDisconnected, showSignedOut, showStatus, waiting } from "./status.js";
import { tableView } from "./table.js";

const VIEWS = {
  findings: findingsView,
  compare: compareView,
  item: itemView,
  basket: basketView,
  rules: tableView,
  plot: plotView,
};
const POLL_MS = 1000;
const SLOWEST_POLL_MS = 8000;
const STATUS_PATIENCE_MS = 5000;
const LONGEST_PRESS_MS = 2000;

let state = null; // the tick that is on the screen
let drawn = null; // the address and the width that it was drawn for
let shownPlace = null;
let paused = false;
let press = null; // the last one, with the time until which it keeps a new tick off the screen
let cameByHistory = false;
let ruleOpener = null;
let wake = () => {};

/** One turn at a time: whatever happens during a turn, the next one draws the outcome. */
async function followTicks() {
  for (;;) {
    const woken = new Promise((resolve) => (wake = resolve));
    const began = performance.now();
    // A hidden page goes on only to renew the tick that it holds.
    if (!document.hidden || holdReason()) await turn().catch(disconnect);
    // Answers take the miner's processor, so a page that is costly to draw is drawn less often.
    const rest = Math.min(Math.max(POLL_MS, 2 * (performance.now() - began)), SLOWEST_POLL_MS);
    await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, rest))]);
  }
}

/** Why new ticks are kept off the screen, if they are. */
function holdReason() {
  if (paused) return "paused";
  return String(getSelection()) && !document.activeElement.matches("input") ? "selecting" : null;
}

async function turn() {
  const [place, address] = [currentPlace(), location.hash];
  const mayHold = Boolean(state?.status.at);
  const hold = mayHold && holdReason() ? state.status.at : null;
  const live = await ask("status", { segment: place.segment, hold }, STATUS_PATIENCE_MS);
  const { segments, categories } = await showMenus(live);
  if (address !== location.hash) return;
  if (!place.segment && segments.length) return go({ segment: segments[0] }, { replace: true });
  const corrected = correction(place, live, { views: Object.keys(VIEWS), categories });
  if (corrected) {
    go(corrected.changes, { replace: true });
    return remark(corrected.remark);
  }
  if (hold && !live.held && paused) {
    setPaused(false);
    remark("The pause has ended, as streammine restarted or let that tick go. This is the latest.");
  }

  const next = await stateToShow(live, place.segment);
  const wanted = `${innerWidth} ${address}`;
  if (next !== state || wanted !== drawn) {
    const [view, detail] = await Promise.all([
      next.status.tick ? build(VIEWS[place.view ?? "findings"], place, next) : waiting(next.status, place, segments),
      next.status.tick && place.antecedent.length > 0 && build(ruleDetail, place, next),
    ]);
    // Drawing a new tick now would swallow a click, or change what the reader has just asked to keep.
    const pressing = performance.now() < press?.until;
    const mustWait = next !== state && mayHold && !hold && (holdReason() || pressing);
    if (address !== location.hash || mustWait) return;
    const fromContent = Boolean(document.activeElement.closest("#view, #detail"));
    const isNewProduct = place.view === "item" && (shownPlace?.view !== "item" || shownPlace.item !== place.item);
    [state, drawn] = [next, wanted];
    shownPlace = place;
    showAvailable(true);
    drawAndScroll(place, cameByHistory, () => {
      showStatus(live, state.status, holdReason());
      showControls(place, live);
      redraw(byId("view"), view);
    });
    cameByHistory = false;
    showRule(detail);
    if (isNewProduct && fromContent && !detail) byId("view").querySelector("h2")?.focus({ preventScroll: true });
    refreshPlotTip();
  }
  document.body.classList.remove("loading");
  showStatus(live, state.status, holdReason());
}

/** The snapshot that is held, whichever segment is chosen meanwhile, or else the latest. */
async function stateToShow(live, segment) {
  const at = live.held ? state.status.at : live.at;
  if (at && at === state?.status.at && segment === state.segment) return state;
  return new TickState(live.held ? await ask("status", { segment, at }) : live, segment);
}

async function build(view, place, state) {
  try {
    return await view(place, state);
  } catch (error) {
    if (error instanceof Refusal) return empty("That cannot be shown", error.message);
    throw error;
  }
}

function showRule(detail) {
  const dialog = byId("detail");
  if (detail) redraw(byId("detail-body"), detail);
  if (detail && !dialog.open) {
    ruleOpener = identity(document.activeElement);
    dialog.showModal();
    dialog.scrollTop = 0;
  } else if (!detail && dialog.open) {
    dialog.close();
    redraw(byId("detail-body"));
    focusOn(byId("view"), ruleOpener);
  }
}

function disconnect(error) {
  console.warn(error);
  drawn = null;
  if (error instanceof SignedOut) showSignedOut();
  else if (error instanceof Refusal) showDisconnected(`streammine refused: ${error.message}.`);
  else showDisconnected("streammine is not answering.");
  document.body.classList.remove("loading");
  if (!shownPlace) return;

  // What was drawn for one place must not stand under the menus and tabs of another.
  const place = currentPlace();
  const isShown = (apartFrom) => spelled({ ...place, ...apartFrom }) === spelled({ ...shownPlace, ...apartFrom });
  if (!isShown({})) showRule(null);
  showAvailable(isShown(NO_RULE));
  byId("status").hidden = !state.status.tick || place.segment !== shownPlace.segment;
  showControls(place, state.status);
}

function spelled(place) {
  const parameters = toParameters(place);
  parameters.sort();
  return String(parameters);
}

function showAvailable(isAvailable) {
  byId("view").hidden = !isAvailable;
  byId("unavailable").hidden = isAvailable;
}

function setPaused(wanted) {
  paused = wanted;
  byId("pause").textContent = paused ? "Resume" : "Pause";
}

byId("pause").addEventListener("click", () => {
  setPaused(!paused);
  remark(null);
  wake();
});
byId("detail").addEventListener("click", ({ target, detail }) => {
  // A selection that is dragged out of the dialog also ends in a click on its backdrop.
  const isOutside = target.matches("#detail") && press?.target === target;
  if ((isOutside || target.matches("#close-detail")) && detail < 2) closeRule();
});
byId("detail").addEventListener("cancel", (event) => {
  event.preventDefault();
  closeRule();
});
// A press runs out by itself, since a native menu swallows the event that would end it.
addEventListener("pointerdown", ({ target }) => {
  press = { target, until: target.closest("#view, #detail") ? performance.now() + LONGEST_PRESS_MS : 0 };
});
for (const event of ["pointerup", "pointercancel"]) addEventListener(event, () => (press = { ...press, until: 0 }));
document.addEventListener("visibilitychange", () => wake());
onMove(({ byHistory }) => {
  cameByHistory = byHistory;
  remark(null);
  document.body.classList.add("loading");
  wake();
});
connectControls(() => state);
followTicks();
