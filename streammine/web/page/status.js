// The state of the daemon: the connection, the facts of the tick on the screen, and notices.

import { byId, html, redraw } from "./dom.js";
import { chip, empty, figures } from "./parts.js";
import { ago, counted, moment, percent, stretch, whole } from "./words.js";

let lastHeard = null;
let remarked = null;

/** Say what the page did unasked. It stays among the notices until null takes it back. */
export function remark(text) {
  remarked = text;
}

/** `live` is the daemon as it is now, and `shown` as it was at the tick on the screen. */
export function showStatus(live, shown, holdReason) {
  lastHeard = new Date();
  byId("label").textContent = live.label;
  byId("label").hidden = !live.label;
  if (!live.healthy) showConnection("stalled", "Stalled");
  else if (holdReason) showConnection("held", holdReason === "paused" ? "Paused" : "Held for your selection");
  else if (!live.ready) showConnection("starting", "Starting");
  else showConnection("live", "Live");
  byId("status").hidden = !shown.tick;
  redraw(byId("period"), shown.tick && period(shown, live));
  redraw(byId("facts"), shown.tick && facts(shown, live));
  showNotices(() => notices(shown, live));
}

export function showDisconnected(reason) {
  showConnection("disconnected", "Disconnected");
  showNotices(() => notice("trouble", `${reason}${staleness()} Still trying.`));
}

export function showSignedOut() {
  showConnection("disconnected", "Signed out");
  const signIn = () => html("button", { class: "button sign-in" }, "Sign in");
  showNotices(() => notice("trouble", [`streammine’s password has changed.${staleness()} `, signIn()]));
}

addEventListener("click", ({ target }) => target.matches(".sign-in") && location.reload());

const staleness = () => (lastHeard ? ` What you see is from ${lastHeard.toLocaleTimeString()} or before.` : "");

/** A rule's dialog covers the page's notices, so it has its own. */
function showNotices(build) {
  for (const id of ["notices", "detail-notices"]) redraw(byId(id), build());
}

/** Stands in for every view until there is a tick. */
export function waiting(status, place, [busiest]) {
  if (!status.ready) return empty("Starting", "streammine is opening its input and restoring its window.");
  if (!status.shards.own) return empty("Standing by", "This instance takes over when another in its group stops.");
  if (place.segment && status.segments) {
    const field = status.segment_field;
    const wayOn = chip(`Show ${field} ${busiest}`, { segment: busiest });
    return empty(`Nothing for ${field} ${place.segment}`, "It has had no tick on this instance.", wayOn);
  }
  const reasons = status.rejected.map(rejection);
  if (reasons.length && !status.accepted) return empty("Every record so far was rejected", ...reasons);
  const first = `Findings appear at the first tick. The window moves every ${stretch(status.slide)}.`;
  return empty("Waiting for baskets", first, ...reasons);
}

function rejection({ reason, count, last }) {
  return `${counted(count, "record")} rejected as ${reason}. The last: ${last}`;
}

function showConnection(state, text) {
  document.body.dataset.connection = state;
  redraw(byId("connection"), text);
}

const totalOf = (rejected) => rejected.reduce((sum, { count }) => sum + count, 0);

/** The baskets that a status is about. */
export function windowName(status) {
  const { tick } = status;
  const baskets = html("strong", {}, counted(tick.baskets, "basket"));
  return tick.end ? [baskets, ` in the ${stretch(status.window)} to ${moment(tick, status)}`] : ["The latest ", baskets];
}

function period(shown, { lag, rejected }) {
  const { fill } = shown;
  return [
    windowName(shown),
    fill < 1 && html("span", { class: "badge" }, `window ${percent(fill)} full`),
    lag > 0 && html("span", { class: "badge fading" }, `${counted(lag, "message")} behind`),
    rejected.length > 0 && html("span", { class: "badge fading" }, `${whole(totalOf(rejected))} rejected`),
  ];
}

function facts(shown, live) {
  const { tick } = shown;
  const rejected = totalOf(live.rejected);
  return figures([
    ["Tick", whole(tick.tick), live.tick?.tick === tick.tick ? ago(live.age) : "newer ones are waiting"],
    ["Rules", whole(tick.rules), `${whole(tick.added)} added, ${whole(tick.removed)} removed`],
    ["Threshold", counted(tick.min_count, "basket"), `and ${percent(shown.min_confidence)} confidence`],
    live.lag !== null && ["Kafka lag", live.lag ? counted(live.lag, "message") : "none", "still to be read"],
    rejected > 0 && ["Rejected", counted(rejected, "record"), `mostly as ${live.rejected[0].reason}`],
  ]);
}

function notices({ tick }, { healthy, shards }) {
  return [
    remarked && notice("", remarked),
    !healthy && notice("trouble", "The miner has stopped making progress, so this may be out of date."),
    tick?.skipped && notice("trouble", `The last tick was skipped, so the rules are from before it: ${tick.skipped}`),
    shards.own < shards.total && notice("", coverage(shards)),
  ];
}

function coverage({ own, total }) {
  return `This instance has ${whole(own)} of ${counted(total, "shard")}, and shows nothing of the rest.`;
}

function notice(kind, text) {
  return html("p", { class: `notice ${kind}` }, text);
}
