// Follows the daemon's ticks, and draws the reader's place from one tick's state.

import { Refusal, TickState, ask } from "./api.js";
import { basketView } from "./basket.js";
import { compareView } from "./compare.js";
import { connectControls, showControls, showMenus } from "./controls.js";
import { ruleDetail } from "./detail.js";
import { byId, focusOn, identity, redraw } from "./dom.js";
import { findingsView } from "./findings.js";
import { itemView } from "./item.js";
import { empty } from "./parts.js";
import { closeRule, currentPlace, go, onMove } from "./place.js";
import { plotView, refreshPlotTip } from "./plot.js";
import { drawAndScroll } from "./scroll.js";
import { showDisconnected, showStatus, waiting } from "./status.js";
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

let state = null; // the tick that is on the screen
let drawn = null; // the address and the width that it was drawn for
let paused = false;
let pressing = false;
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
  if (await showMenus(live, place)) return;
  // A bookmark can outlive the settings that it was made under.
  if (place.segment && !live.segment_field) return go({ segment: null }, { replace: true });
  if (place.category && !live.categories) return go({ category: null }, { replace: true });
  if (!live.trend && (place.trend || place.sort === "growth"))
    return go({ trend: null, sort: null }, { replace: true });
  if (hold && !live.held) setPaused(false); // streammine has restarted, or let the tick go

  const next = await stateToShow(live, place.segment);
  const wanted = `${innerWidth} ${address}`;
  if (next !== state || wanted !== drawn) {
    const [view, detail] = await Promise.all([
      build(place, next),
      place.antecedent.length > 0 && build(place, next, ruleDetail),
    ]);
    // Drawing a new tick now would swallow a click, or change what the reader has just asked to keep.
    const mustWait = next !== state && mayHold && !hold && (holdReason() || pressing);
    if (address !== location.hash || mustWait) return;
    [state, drawn] = [next, wanted];
    drawAndScroll(place, cameByHistory, () => {
      showStatus(live, state.status, holdReason());
      showControls(place, live);
      redraw(byId("view"), view);
    });
    cameByHistory = false;
    showRule(detail);
    refreshPlotTip();
  }
  showStatus(live, state.status, holdReason());
}

/** The snapshot that is held, whichever segment is chosen meanwhile, or else the latest. */
async function stateToShow(live, segment) {
  const at = live.held ? state.status.at : live.at;
  if (at && at === state?.status.at && segment === state.segment) return state;
  return new TickState(live.held ? await ask("status", { segment, at }) : live, segment);
}

async function build(place, state, view = VIEWS[place.view] ?? findingsView) {
  if (!state.status.tick) return view !== ruleDetail && waiting(state.status, place);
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
  showDisconnected(error instanceof Refusal ? `streammine refused: ${error.message}.` : "streammine is not answering.");
  if (!currentPlace().antecedent.length) showRule(null);
}

function setPaused(wanted) {
  paused = wanted;
  byId("pause").textContent = paused ? "Resume" : "Pause";
}

byId("pause").addEventListener("click", () => {
  setPaused(!paused);
  wake();
});
byId("detail").addEventListener("click", ({ target, detail }) => {
  if (target.matches("#detail, #close-detail") && detail < 2) closeRule();
});
byId("detail").addEventListener("cancel", (event) => {
  event.preventDefault();
  closeRule();
});
addEventListener("pointerdown", ({ button }) => (pressing = button === 0));
for (const event of ["pointerup", "pointercancel", "change", "blur"]) addEventListener(event, () => (pressing = false));
document.addEventListener("visibilitychange", () => wake());
onMove(({ byHistory }) => {
  cameByHistory = byHistory;
  wake();
});
connectControls(() => state);
followTicks();
