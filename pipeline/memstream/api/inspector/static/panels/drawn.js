// What became of a turn: the facts that it gave, and those that were refused.

import { h } from "../dom.js";
import { sentence } from "../format.js";
import { badge, stored } from "../widgets.js";
import { historyLink } from "./links.js";

const OUTCOMES = {
  added: ["new", "good"],
  updated: ["updated", "info"],
  retracted: ["retracted", "bad"],
  history: ["history", "plain", "Something said later still holds."],
  repeated: ["supports", "plain"],
  proposed: ["proposed", "warn"],
};

export function drawn(scope, { state, reason, facts = [], refused = [] }) {
  const given = facts.map(({ outcome, text, memory_id }) => {
    const [label, tone, remark] = OUTCOMES[outcome] ?? [outcome];
    const words = outcome === "proposed" ? text : historyLink(scope, memory_id, { label: text, key: null });
    return h("div.drawn", badge(label, tone), h("div", stored(words), remark && h("p.muted", remark)));
  });
  const notGiven = refused.map(({ reason, text }) => {
    return h(
      "div.drawn",
      badge(`refused: ${reason.replaceAll("_", " ")}`, "bad"),
      stored(text ?? "Its text is withheld."),
    );
  });
  const open =
    state !== "resolved" &&
    h("div.drawn", badge(state === "failed" ? "failed" : "facts waiting", "warn"), reason && h("p", sentence(reason)));
  return [...given, ...notGiven, open].filter(Boolean);
}
