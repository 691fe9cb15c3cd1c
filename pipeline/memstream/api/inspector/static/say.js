// Sending a turn, and following it down both lanes.

import { call } from "./api.js";
import { h, replace } from "./dom.js";
import { fromLocal, lag } from "./format.js";
import { badge, button, field, form, option, stored, trouble } from "./widgets.js";

const TURNS_SHOWN = 20;
const WAIT_SECONDS = 5;
const OPS = { add: ["new", "good"], update: ["updated", "info"], delete: ["retracted", "bad"] };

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

async function outcome(scope, eventId) {
  const [versions, { proposals }] = await Promise.all([scope.versions(), scope.get("proposals")]);
  const cites = (item) => item.sources.includes(eventId);
  const facts = versions
    .filter(cites)
    .filter((version, at, all) => at === all.findIndex(({ id }) => id === version.id));
  const lines = [
    ...facts
      .reverse()
      .map((fact) => [fact.sources[0] === eventId ? badge(...OPS[fact.op]) : badge("supports"), stored(fact.text)]),
    ...proposals
      .filter(cites)
      .flatMap(({ changes }) => changes.map(({ after }) => [badge("proposed", "warn"), stored(after)])),
  ];
  return lines.length
    ? lines.map((line) => h("div.drawn", line))
    : h("p.muted", "No new fact. The turn itself can be found.");
}

async function follow(scope, turn, searchable, resolved) {
  const began = performance.now();
  const elapsed = () => performance.now() - began;
  const sent = await call("POST", "turns", {
    params: { wait: "searchable", timeout: WAIT_SECONDS },
    body: { turns: [turn] },
  });
  const [eventId] = sent.event_ids;
  if (sent.failed.length) throw new Error(sent.failed[0].reason);
  if (sent.reached) searchable.reach(elapsed());
  for (let seen = sent.reached; ; await pause(elapsed())) {
    const { state, reason } = await scope.get("turns/status", { event_id: eventId });
    if (state === "failed") throw new Error(`${reason}. It is among the dead letters.`);
    if (state === "pending" && seen) throw new Error("The turn was erased on its way.");
    if (state === "pending") continue;
    seen = true;
    searchable.reach(elapsed());
    if (state === "resolved") break;
  }
  resolved.reach(elapsed());
  scope.changed();
  return outcome(scope, eventId);
}

function journey(scope, turn, takeBack) {
  const lanes = [lane("Searchable"), lane("Facts")];
  const result = h("div.stack.tight");
  follow(scope, turn, ...lanes).then(
    (content) => replace(result, content),
    (error) => {
      scope.changed();
      for (const each of lanes) each.stop();
      replace(result, trouble(error, button("Type it again", takeBack)));
    },
  );
  return h(
    "li.stack.tight",
    h("div.bubble", stored(turn.content)),
    h(
      "div.lanes",
      lanes.map(({ element }) => element),
    ),
    result,
  );
}

export function sayPanel(scope) {
  const content = h("textarea", {
    rows: 2,
    required: true,
    "aria-label": "Turn",
    placeholder: "I live in Oslo.",
    onkeydown,
  });
  const session = h("input", { value: "inspector" });
  const role = h("select", option("user"), option("assistant"));
  const name = h("input");
  const saidAt = h("input", { type: "datetime-local" });
  const journeys = h("ol.journeys", { "aria-label": "Turns sent", "aria-live": "polite" });

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    content.form.requestSubmit();
  }

  function send() {
    if (!content.value.trim()) return;
    const turn = {
      user_id: scope.user,
      content: content.value,
      role: role.value,
      session_id: session.value || undefined,
      name: name.value || undefined,
      timestamp: saidAt.value ? fromLocal(saidAt.value) : undefined,
    };
    const takeBack = () => Object.assign(content, { value: turn.content }).focus();
    journeys.prepend(journey(scope, turn, takeBack));
    journeys.children[TURNS_SHOWN]?.remove();
    content.value = "";
  }

  const options = h(
    "div.options",
    field("Session", session),
    field("Role", role),
    field("Speaker", name),
    field("Said at", saidAt),
  );
  const controls = [
    content,
    h("div.send", h("details", h("summary", "Options"), options), h("button.primary", "Send")),
  ];
  return h(
    "section.card.say.stack",
    { "aria-labelledby": "say" },
    h("div", h("h2", { id: "say" }, "Say something"), h("p.muted", "A turn is searchable first. Its facts follow.")),
    form("form", send, h("fieldset.stack.tight", { disabled: !scope.user }, controls)),
    journeys,
  );
}
