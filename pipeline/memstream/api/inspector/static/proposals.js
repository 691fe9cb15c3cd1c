// Changes that wait for a person.

import { h } from "./dom.js";
import { action } from "./notices.js";
import { region } from "./region.js";
import { badge, details, empty, field, option, stored, time } from "./widgets.js";

const REASONS = {
  confirmed: "It would change a confirmed memory",
  from_other_text: "It would add a rule that is not in the user’s own words",
  rule: "It would change a rule",
  retires_too_many: "It would retire many memories at once",
};
const TONES = { pending: "warn", stale: "plain", withdrawn: "plain", approved: "good", rejected: "bad" };

function change({ op, before, after }) {
  if (op === "add") return h("dl.change", h("dt", "New rule"), h("dd", stored(h("ins", after))));
  const said =
    op === "delete"
      ? [h("dt", "Ended by"), h("dd", stored(after))]
      : [h("dt", "After"), h("dd", stored(h("ins", after)))];
  return h("dl.change", h("dt", "Before"), h("dd", stored(h("del", before))), said);
}

function row(scope, proposal) {
  const { id, state, reason, changes } = proposal;
  const decide = (label, verb, done, { tone, keep } = {}) => {
    const work = () => scope.write("POST", `proposals/${encodeURIComponent(id)}/${verb}`, { params: { keep } });
    return action(label, work, done, { tone, key: `${label} ${id}`, about: changes[0].after });
  };
  const rejections = [
    decide("Reject", "reject", "Rejected."),
    changes[0].op !== "add" && decide("Keep both", "reject", "Both are kept.", { keep: true }),
  ];
  return h(
    "li.stack.tight",
    h("div.headline", h("h3", REASONS[reason] ?? reason), badge(state, TONES[state])),
    changes.map(change),
    h(
      "div.footline",
      details(["said ", time(proposal.timestamp)], proposal.model, state === "stale" && "the memory has changed since"),
      h(
        "div.actions",
        state === "pending" && decide("Approve", "approve", "Approved.", { tone: "primary" }),
        ["pending", "stale"].includes(state) && rejections,
      ),
    ),
  );
}

export function proposalsPanel(scope) {
  const state = h(
    "select",
    { onchange: () => refresh() },
    [...Object.keys(TONES), "all"].map((each) => option(each)),
  );
  const { element, refresh } = region(scope, async (signal) => {
    const { proposals } = await scope.get("proposals", { state: state.value }, signal);
    if (proposals.length)
      return h(
        "ul.rows",
        { "aria-label": "Proposals" },
        proposals.map((each) => row(scope, each)),
      );
    const title = state.value === "all" ? "No proposals" : `No ${state.value} proposals`;
    return empty(title, "A turn that contradicts a confirmed memory or a rule waits here for your decision.");
  });
  return { element: h("div.stack", h("div.toolbar", field("Show", state)), element), refresh };
}
