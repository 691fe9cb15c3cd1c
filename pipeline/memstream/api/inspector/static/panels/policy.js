// The tenant's policy: changing it, and trying a change on sample turns first.

import { call } from "../api.js";
import { ask } from "../dialog.js";
import { h, replace } from "../dom.js";
import { whileBusy } from "../once.js";
import { region } from "../region.js";
import { badge, button, details, field, form, marks, rows, stored, time, trouble } from "../widgets.js";

const SWITCHES = {
  assistant_facts: "What assistants commit to may become facts",
  tool_facts: "Tools’ results may become facts",
  room_facts: "Any speaker may update a fact about the room",
};
const AS_JSON = ["categories", "redaction", "approval", "retain"];

function editor(policy) {
  const instructions = h("textarea", { rows: 4, dir: "auto" }, policy.instructions);
  const budget = h("input", { type: "number", min: 1, value: policy.tokens_per_day, placeholder: "No limit" });
  const boxes = Object.keys(SWITCHES).map((name) => [name, h("input", { type: "checkbox", checked: policy[name] })]);
  const rest = JSON.stringify(Object.fromEntries(AS_JSON.map((name) => [name, policy[name]])), null, 2);
  const json = h("textarea.code", { rows: 12, spellcheck: "false" }, rest);

  function read() {
    let others;
    try {
      others = JSON.parse(json.value);
    } catch (error) {
      throw new Error(`The categories and rules are not JSON: ${error.message}`);
    }
    const switches = Object.fromEntries(boxes.map(([name, box]) => [name, box.checked]));
    return {
      ...others,
      ...switches,
      instructions: instructions.value,
      tokens_per_day: budget.value ? Number(budget.value) : null,
    };
  }

  const fields = [
    field("Instructions: what to keep, and what never to keep", instructions),
    boxes.map(([name, box]) => h("label.check", box, SWITCHES[name])),
    field("Model tokens a day", budget),
    field("Categories, redaction, approval and retention, as JSON", json),
  ];
  return { fields, read };
}

function tried({ facts, refused, model }) {
  const line = (text, ...badges) => h("li", h("div.headline", stored(text), h("div.badges", badges)));
  const lines = [
    ...facts.map((fact) =>
      line(fact.text, marks(fact), fact.needs_approval && badge("would wait", "warn"), badge(fact.type, "info")),
    ),
    ...refused.map(({ text, reason }) => line(text, badge(`refused: ${reason}`, "bad"))),
  ];
  return [
    !model && h("p.muted", "This service has no model, so instructions and categories have no effect."),
    lines.length ? rows("Sample facts", lines) : h("p.muted", "These turns would give no fact."),
  ];
}

function dryRun(read) {
  const [samples, result] = [
    h("textarea", { rows: 3, required: true, dir: "auto" }),
    h("div", { "aria-live": "polite" }),
  ];
  const control = button("Try it");

  async function run() {
    const turns = samples.value
      .split("\n")
      .filter((line) => line.trim())
      .map((content) => ({ content }));
    return tried(await call("POST", "policy/dry-run", { body: { turns, policy: read() } }));
  }

  const submit = () => whileBusy(control, async () => replace(result, await run().catch(trouble)));
  const title = h("h3", "Try what is typed above. Nothing is stored.");
  return form("form.stack.tight", submit, title, field("Sample turns, one a line", samples), h("div", control), result);
}

function askToSave(scope, read, version) {
  ask(scope, {
    title: "Save this policy?",
    users: [h("em", "all of them")],
    body: h("p", "It is in force at once. Whatever a shorter retention leaves out is removed for good."),
    verb: "Save",
    async work() {
      const saved = await scope.thenReload(call("PUT", "policy", { body: { ...read(), version } }));
      return saved.version === version ? "Nothing had changed." : `Version ${saved.version} is in force.`;
    },
  });
}

export function policyPanel(scope) {
  let shown = null;
  return region(scope, async (signal) => {
    const policy = await call("GET", "policy", { signal });
    if (shown?.version === policy.version) return shown.element; // a reload must not undo what is being typed
    const { fields, read } = editor(policy);
    const { version, recorded_at, author } = policy;
    const save = h("div", button("Save…", null, { tone: "primary", key: "save policy" }));
    const element = h(
      "div.stack",
      version
        ? details(`Version ${version}`, time(recorded_at), author && `by the key ${author}`)
        : details("No policy has been set"),
      form("form.stack.tight", () => askToSave(scope, read, version), fields, save),
      dryRun(read),
    );
    shown = { version, element };
    return element;
  });
}
