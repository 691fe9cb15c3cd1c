// The facts that hold, now or at the slider's time.

import { address } from "../address.js";
import { memoryPath } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { filters } from "../filters.js";
import { counted } from "../format.js";
import { action } from "../notices.js";
import { pager, region } from "../region.js";
import {
  badge,
  button,
  details,
  empty,
  field,
  marks,
  option,
  rows,
  select,
  speaker,
  stored,
  time,
} from "../widgets.js";
import { askToEraseMemory } from "./erase.js";
import { conversationLink, historyLink } from "./links.js";
import { offerToGoOn } from "./moved-on.js";

const TYPES = ["profile", "preference", "rule", "project", "reference", "event"];

/** It names the version that is shown, so that a change made meanwhile is a conflict and is not overwritten. */
function patch(scope, { id, version }, changes) {
  return scope.write("PATCH", memoryPath(id), { body: { ...changes, version } });
}

function askToEdit(scope, memory) {
  const text = h("textarea", { rows: 3, required: true, dir: "auto" }, memory.text);
  const type = select(
    TYPES.map((each) => option(each)),
    memory.type,
  );
  const reason = h("input");
  const untouched = text.value; // a textarea changes line ends, which must not count as a new statement
  let { version } = memory;
  ask(scope, {
    title: "Edit this memory",
    body: [field("Text", text), h("div.options", field("Type", type), field("Reason (optional)", reason))],
    verb: "Save",
    async work() {
      const changes = {
        ...(text.value !== untouched && { text: text.value }),
        ...(type.value !== memory.type && { type: type.value }),
      };
      const saved = await patch(scope, { id: memory.id, version }, { ...changes, reason: reason.value || undefined });
      return saved.version > version ? "Saved." : "Nothing had changed.";
    },
    recover: offerToGoOn(scope, memory.id, "Save", (latest) => (version = latest)),
  });
}

function askToRetract(scope, { id, text, version }) {
  const reason = h("input");
  ask(scope, {
    title: "Retract this memory?",
    body: [
      h("blockquote", stored(text)),
      h("p.muted", "It and its words leave searches and contexts. Its history stays, and the timeline can bring it back."),
      field("Reason (optional)", reason),
    ],
    verb: "Retract",
    work: () =>
      scope.write("DELETE", memoryPath(id), { params: { version, reason: reason.value } }).then(() => "Retracted."),
    recover: offerToGoOn(scope, id, "Retract", (latest) => (version = latest)),
  });
}

function row(scope, memory, isPast) {
  const about = memory.text;
  const own = (name, right = "write", tone = "quiet") => ({
    key: `${name} ${memory.id}`,
    about,
    tone,
    barred: scope.lacks(right),
  });
  const toggle = (flag, [label, done]) =>
    action(label, () => patch(scope, memory, { [flag]: !memory[flag] }).then(() => done), own(flag));
  const changes = [
    button("Edit", () => askToEdit(scope, memory), own("edit")),
    toggle("confirmed", memory.confirmed ? ["Unconfirm", "No longer confirmed."] : ["Confirm", "Confirmed."]),
    toggle("hidden", memory.hidden ? ["Unhide", "Searches find it again."] : ["Hide", "Hidden from searches."]),
    button("Retract", () => askToRetract(scope, memory), own("retract")),
    button("Erase", () => askToEraseMemory(scope, memory), own("erase", "manage", "quiet.danger")),
  ];
  const [source] = memory.sources;
  return h(
    "li",
    h("div.headline", stored(memory.text), h("div.badges", marks(memory), badge(memory.type, "info"))),
    h(
      "div.footline",
      details(
        `v${memory.version}`,
        source ? ["said by ", speaker({ ...memory, role: memory.role ?? "the user" })] : "written through the API",
        memory.subject && `about ${memory.subject}`,
        ["since ", time(memory.valid_from)],
        memory.valid_to && ["until ", time(memory.valid_to)],
        memory.expires_at && ["expires ", time(memory.expires_at)],
        source && conversationLink(scope, source, { label: counted(memory.sources.length, "turn"), about }),
      ),
      h("div.actions", historyLink(scope, memory.id, { about }), !isPast && changes),
    ),
  );
}

export function memoriesPanel(scope) {
  const controls = filters();
  const list = region(scope, async (signal) => {
    const { as_of, type } = address();
    const { items, more } = await read({ user_id: scope.user, as_of, type, include_hidden: true }, signal);
    if (items.length)
      return [
        rows(
          "Memories",
          items.map((memory) => row(scope, memory, as_of)),
        ),
        more,
      ];
    if (type) return empty("No memories of that type", "Choose another.");
    if (as_of) return empty("Nothing held at that time", "Move the slider to a later one.");
    return empty("No memories yet", "Send a turn such as “I live in Oslo.” and it will appear here as a fact.");
  });
  const read = pager("memories", "memories", list.refresh);
  const types = [["", "All types"], ...TYPES.map((type) => [type, type])];
  return controls.around(h("div.toolbar", controls.choice("type", types, { "aria-label": "Memory type" })), list);
}
