// Changes that wait for a person, as one queue for the tenant.

import { address, toUser } from "../address.js";
import { h } from "../dom.js";
import { filters } from "../filters.js";
import { counted } from "../format.js";
import { idText } from "../ids.js";
import { action } from "../notices.js";
import { pager, region } from "../region.js";
import { badge, details, empty, field, link, rows, stored, time } from "../widgets.js";
import { conversationLink } from "./links.js";

const REASONS = {
  confirmed: "It would change a confirmed memory",
  from_other_text: "It would add a rule that is not in the user’s own words",
  rule: "It would change a rule",
  retires_too_many: "It would retire many memories at once",
  policy: "The tenant’s policy asks for approval",
};
const TONES = { pending: "warn", stale: "plain", withdrawn: "plain", approved: "good", rejected: "bad" };
const OUTCOMES = {
  approved: "Approved.",
  rejected: "Rejected.",
  kept: "Rejected, and what was said is kept as a memory of its own.",
  already_held: "Rejected. A memory already says this, so nothing was added.",
};

const happened = ({ outcome, state, kept }) =>
  OUTCOMES[outcome] ?? `It had already been ${state}${kept ? " and kept" : ""}. Nothing changed.`;

function change({ op, before, after, current }, isOpen) {
  const pair = (name, words) => [h("dt", name), h("dd", stored(words))];
  if (op === "add") return h("dl.change", pair("New", h("ins", after)));
  return h(
    "dl.change",
    pair("Before", h("del", before)),
    op === "delete" ? pair("Ended by", after) : pair("After", h("ins", after)),
    isOpen && current !== before && pair("Now", current ?? h("em", "It no longer holds.")),
  );
}

function row(scope, proposal) {
  const { id, user_id, state, reason, changes, repeats } = proposal;
  const isOpen = ["pending", "stale"].includes(state);
  const decide = (label, verb, { tone, keep } = {}) => {
    const path = `proposals/${encodeURIComponent(id)}/${verb}`;
    const work = () => scope.write("POST", path, { params: { user_id, keep } }).then(happened);
    return action(label, work, { tone, key: `${label} ${id}`, about: changes[0].after, barred: scope.lacks("write") });
  };
  return h(
    "li.stack.tight",
    h(
      "div.headline",
      h("h3", REASONS[reason] ?? reason),
      badge(proposal.kept ? "rejected, and kept" : state, TONES[state]),
    ),
    changes.map((each) => change(each, isOpen)),
    h(
      "div.footline",
      details(
        ["user ", link(idText(user_id), toUser(user_id, { panel: "memories" }))],
        ["said ", time(proposal.timestamp)],
        repeats.length > 0 && `said ${counted(repeats.length, "more time")}`,
        proposal.sources.length > 0 && conversationLink(scope, proposal.sources[0], { user: user_id }),
        state === "stale" && "the memory has changed since",
        proposal.decided_by && `decided by the key ${proposal.decided_by}`,
      ),
      h(
        "div.actions",
        state === "pending" && decide("Approve", "approve", { tone: "primary" }),
        isOpen && decide("Reject", "reject"),
        isOpen && changes[0].op !== "add" && decide("Keep both", "reject", { keep: true }),
      ),
    ),
  );
}

export function proposalsPanel(scope) {
  const controls = filters();
  const view = region(scope, async (signal) => {
    const { state = "open", whose } = address();
    const { items, more } = await read({ state, user_id: whose && scope.user }, signal);
    if (items.length || more)
      return [
        rows(
          "Proposals",
          items.map((each) => row(scope, each)),
        ),
        more,
      ];
    const title = state === "all" ? "No proposals" : `No ${state} proposals`;
    return empty(title, "A turn that contradicts a confirmed memory or a rule waits here for your decision.");
  });
  const read = pager("proposals", "proposals", view.refresh);
  const states = ["open", ...Object.keys(TONES), "all"].map((state) => [state, state]);
  const whose =
    scope.user &&
    field(
      "Of",
      controls.choice("whose", [
        ["", "all users"],
        ["user", "the open user"],
      ]),
    );
  return controls.around(h("div.toolbar", field("Show", controls.choice("state", states)), whose), view);
}
