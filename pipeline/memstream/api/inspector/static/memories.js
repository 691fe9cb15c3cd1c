// The facts that hold, now or at the slider's time.

import { memoryPath } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { askToEraseMemory } from "./erase.js";
import { counted } from "./format.js";
import { action } from "./notices.js";
import { pager, region } from "./region.js";
import { badge, button, details, empty, field, marks, option, stored, time } from "./widgets.js";

const TYPES = ["profile", "preference", "rule", "project", "reference", "event"];

/** It names the version that is shown, so that a change made meanwhile is a conflict and is not overwritten. */
function patch(scope, memory, changes) {
  return scope.write("PATCH", memoryPath(memory.id), { body: { ...changes, version: memory.version } });
}

function askToEdit(scope, memory) {
  const text = h("textarea", { rows: 3, required: true, dir: "auto" }, memory.text);
  const type = Object.assign(
    h(
      "select",
      TYPES.map((each) => option(each)),
    ),
    { value: memory.type },
  );
  const reason = h("input");
  const untouched = text.value; // a textarea changes line ends, which must not count as a new statement
  ask({
    title: "Edit this memory",
    body: [field("Text", text), h("div.options", field("Type", type), field("Reason (optional)", reason))],
    verb: "Save",
    done: "Saved.",
    work() {
      const changes = { type: type.value, reason: reason.value || undefined };
      return patch(scope, memory, text.value === untouched ? changes : { ...changes, text: text.value });
    },
  });
}

function askToRetract(scope, memory) {
  const reason = h("input");
  ask({
    title: "Retract this memory?",
    body: [
      h("blockquote", stored(memory.text)),
      h("p.muted", "It stops being true from now. Its history stays, and the timeline can bring it back."),
      field("Reason (optional)", reason),
    ],
    verb: "Retract",
    done: "Retracted.",
    work: () =>
      scope.write("DELETE", memoryPath(memory.id), { params: { version: memory.version, reason: reason.value } }),
  });
}

function row(scope, memory) {
  const own = (name, tone = "quiet") => ({ key: `${name} ${memory.id}`, about: memory.text, tone });
  const toggle = (flag, [label, done]) =>
    action(label, () => patch(scope, memory, { [flag]: !memory[flag] }), done, own(flag));
  const history = button("History", () => scope.emit("history", memory.id), own("history"));
  const changes = [
    button("Edit", () => askToEdit(scope, memory), own("edit")),
    toggle("confirmed", memory.confirmed ? ["Unconfirm", "No longer confirmed."] : ["Confirm", "Confirmed."]),
    toggle("hidden", memory.hidden ? ["Unhide", "Searches find it again."] : ["Hide", "Hidden from searches."]),
    button("Retract", () => askToRetract(scope, memory), own("retract")),
    button("Erase", () => askToEraseMemory(scope, memory), own("erase", "quiet.danger")),
  ];
  return h(
    "li",
    h("div.headline", stored(memory.text), h("div.badges", marks(memory), badge(memory.type, "info"))),
    h(
      "div.footline",
      details(
        `v${memory.version}`,
        memory.subject && `about ${memory.subject}`,
        ["since ", time(memory.valid_from)],
        memory.valid_to && ["until ", time(memory.valid_to)],
        memory.expires_at && ["expires ", time(memory.expires_at)],
        memory.sources.length > 0 && counted(memory.sources.length, "turn"),
      ),
      h("div.actions", history, !scope.asOf && changes),
    ),
  );
}

export function memoriesPanel(scope) {
  const list = region(scope, async (signal) => {
    const { items, more } = await read({ as_of: scope.asOf, include_hidden: true }, signal);
    if (items.length)
      return [
        h(
          "ul.rows",
          { "aria-label": "Memories" },
          items.map((memory) => row(scope, memory)),
        ),
        more,
      ];
    if (scope.asOf) return empty("Nothing held at that time", "Move the slider to a later one.");
    return empty("No memories yet", "Send a turn such as “I live in Oslo.” and it will appear here as a fact.");
  });
  const read = pager(scope, "memories", "memories", list.refresh);
  return list;
}
