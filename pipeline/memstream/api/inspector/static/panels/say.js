// Sending a turn, and following it down both lanes.

import { call } from "../api.js";
import { h, replace } from "../dom.js";
import { lag, moment, sentence } from "../format.js";
import { whileBusy } from "../once.js";
import { timeField } from "../time-field.js";
import { button, caution, details, field, form, option, stored, time, trouble } from "../widgets.js";
import { drawn } from "./drawn.js";

const TURNS_SHOWN = 20;
const WAIT_SECONDS = 5;

// A tenth of the time so far: the lag shown is then about that exact, and a slow model is not pestered.
const pause = (elapsed) => new Promise((resolve) => setTimeout(resolve, Math.min(Math.max(elapsed / 10, 10), 2000)));

function lane(name) {
  const reading = h("strong", "waiting");
  const element = h("div.lane.waiting", h("span", name), " ", reading);
  let open = true;

  function settle(state, text) {
    if (!open) return;
    open = false;
    element.classList.replace("waiting", state);
    reading.textContent = text;
  }

  return { element, reach: (ms) => settle("reached", lag(ms)), stop: () => settle("stopped", "not seen") };
}

// `crypto.randomUUID` is missing on a page that is served without TLS.
const newEventId = () =>
  [...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(16).padStart(8, "0")).join("");

async function follow(scope, turn, [searchable, resolved], delay) {
  const began = performance.now();
  const elapsed = () => performance.now() - began;
  const params = { wait: "searchable", timeout: WAIT_SECONDS };
  const sent = await call("POST", "turns", { params, body: { turns: [turn] } });
  if (sent.failed.length) throw new Error(sent.failed[0].reason);
  if (sent.reached) searchable.reach(elapsed());
  for (let seen = sent.reached; ; await pause(elapsed())) {
    const status = await scope.get("turns/status", { event_id: turn.event_id });
    if (status.state === "failed") throw new Error(`${status.reason}. It is among the dead letters.`);
    if (status.state === "pending" && seen) throw new Error("The turn was erased on its way.");
    if (status.state !== "pending") searchable.reach(elapsed());
    if (status.state === "resolved") {
      resolved.reach(elapsed());
      return status;
    }
    seen ||= status.state !== "pending";
    delay(status.reason);
  }
}

/** The turn has its id before it is first sent, so that sending it again never stores it twice. */
function journey(scope, turn, unanswered) {
  const [progress, result] = [h("div.lanes"), h("div.stack.tight")];
  const element = h(
    "li.stack.tight",
    h("div.bubble", stored(turn.content)),
    turn.timestamp && details(["dated ", time(turn.timestamp)]),
    progress,
    result,
  );

  async function send() {
    const lanes = [lane("Searchable"), lane("Facts")];
    const delay = (reason) =>
      result.textContent !== sentence(reason ?? "") && replace(result, reason && h("p.muted", sentence(reason)));
    replace(
      progress,
      lanes.map((each) => each.element),
    );
    replace(result);
    unanswered.delete(turn.content);
    try {
      const lines = drawn(scope, await follow(scope, turn, lanes, delay));
      replace(result, lines.length ? lines : h("p.muted", "No new fact. The turn itself can be found."));
    } catch (error) {
      for (const each of lanes) each.stop();
      const mayHaveArrived = error.status === 0 || error.status >= 429;
      if (mayHaveArrived) unanswered.set(turn.content, send);
      const again = button("Send again", () => whileBusy(again, send));
      replace(result, trouble(error, mayHaveArrived && again));
    }
    scope.changed();
  }

  send();
  return element;
}

export function sayPanel(scope) {
  const content = h("textarea", {
    rows: 2,
    required: true,
    "aria-label": "Turn",
    placeholder: "I live in Oslo.",
    onkeydown,
  });
  const [session, name] = [h("input", { value: "inspector" }), h("input")];
  const role = h("select", option("user"), option("assistant"));
  const [saidAt, dated] = [timeField("Said at", "12:00:00", showDate), h("div")];
  const journeys = h("ol.journeys", { "aria-label": "Turns sent", "aria-live": "polite" });
  const unanswered = new Map(); // typing such a turn again is a retry too

  function showDate(date) {
    const useNow = () => {
      content.focus();
      saidAt.set(null);
      showDate(null);
    };
    replace(dated, date && caution(`Turns are dated ${moment(date)}. `, button("Use the present", useNow)));
  }

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    content.form.requestSubmit();
  }

  function send() {
    const text = content.value;
    if (!text.trim()) return;
    content.value = "";
    if (unanswered.has(text)) return unanswered.get(text)();
    const turn = {
      user_id: scope.user,
      event_id: newEventId(),
      content: text,
      role: role.value,
      session_id: session.value || undefined,
      name: name.value || undefined,
      timestamp: saidAt.value() ?? undefined,
    };
    journeys.prepend(journey(scope, turn, unanswered));
    journeys.tabIndex = 0; // on a small screen it scrolls
    journeys.children[TURNS_SHOWN]?.remove();
  }

  const when = h("div.field", h("span", "Said at"), saidAt.element);
  const fields = h("div.options", field("Session", session), field("Role", role), field("Speaker", name), when);
  const options = h("details", h("summary", "Options"), fields);
  options.addEventListener("invalid", () => (options.open = true), { capture: true });
  const barred = scope.user ? scope.lacks("write") : "Open a user first.";
  const controls = [content, dated, h("div.send", options, h("button.primary", "Send"))];
  return h(
    "section.card.say.stack",
    { "aria-labelledby": "say" },
    h(
      "div",
      h("h2", { id: "say" }, "Say something"),
      h("p.muted", barred ?? "A turn is searchable first. Its facts follow."),
    ),
    form("form", send, h("fieldset.stack.tight", { disabled: Boolean(barred) }, controls)),
    journeys,
  );
}
