// The key's tenant and rights, and how fresh that tenant's memory is.

import { call } from "./api.js";
import { h, replace } from "./dom.js";
import { lag, sentence } from "./format.js";
import { idText } from "./ids.js";
import { badge, details } from "./widgets.js";

const EVERY_MS = 5000;
const TONES = { ok: "good", delayed: "warn", unknown: "bad" };

function rights({ tenant, name, rights, user_id, sensitive }) {
  return details(
    ["Tenant ", idText(tenant)],
    name ? ["key ", idText(name)] : "no key",
    `${rights} rights`,
    user_id && ["bound to ", idText(user_id)],
    !sensitive && "sensitive memories are not shown",
  );
}

function lane(name, { state, lag_seconds }) {
  const behind = lag_seconds ? `${lag(lag_seconds * 1000)} behind` : "up to date";
  return badge(
    `${name}: ${state === "unknown" ? "unknown" : state === "ok" ? behind : `delayed, ${behind}`}`,
    TONES[state],
  );
}

export function healthBar() {
  const [key, lanes, reason] = [h("div"), h("div.badges"), h("p.reason", { role: "status" })];
  let [caller, timer, latest] = [null, 0, 0];

  function paint(badges, why) {
    replace(lanes, badges);
    if (reason.textContent !== why) reason.textContent = why; // or a screen reader would repeat it
  }

  async function refresh() {
    clearTimeout(timer);
    const own = (latest += 1);
    if (!caller) return paint([], "");
    const health = await call("GET", "health").catch((error) => ({ error }));
    if (own !== latest) return;
    timer = setTimeout(refresh, EVERY_MS);
    if (health.error) return paint(badge("Health: unknown", "bad"), sentence(health.error.message));
    const why = health.turns.reason ?? health.facts.reason;
    const badges = [lane("Turns", health.turns), lane("Facts", health.facts), !health.has_model && badge("no model")];
    paint(badges, why ? sentence(why) : "");
  }

  function show(shown) {
    caller = shown;
    replace(key, caller && rights(caller));
    refresh();
  }

  return { element: h("section.health", { "aria-label": "Key and health" }, key, lanes, reason), show, refresh };
}
