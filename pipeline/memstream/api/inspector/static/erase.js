// Erasing a memory, a session or the user, each behind a confirmation.

import { call, memoryPath } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { shortened } from "./format.js";
import { region } from "./region.js";
import { field, form, option, stored } from "./widgets.js";

const EFFECTS = {
  memory: "Removes every version of it, the turns that stated it, and whatever else was learned only from them.",
  session: "Removes its turns, its summary and what was learned only from them.",
  user: "Removes every turn, fact and summary of theirs. They can come back, as someone new.",
};

function askToErase(scope, what, quote, { method, path, params }, check) {
  ask({
    title: `Erase this ${what}?`,
    body: [h("blockquote", stored(quote)), h("p", `${EFFECTS[what]} `, h("strong", "This cannot be undone.")), check],
    verb: `Erase ${what}`,
    danger: true,
    done: `The ${what} is erased.`,
    work: () => call(method, path, { params: { user_id: scope.user, ...params } }),
    after: () => scope.emit("erased", what), // no panel, shown or not, may keep the text
  });
}

export function askToEraseMemory(scope, { id, text }) {
  askToErase(scope, "memory", text, { method: "POST", path: memoryPath(id, "erase") });
}

function askToEraseUser(scope) {
  const plain = (id) => id.replace(/\s/g, ""); // an id may hold a line break, which cannot be typed here
  const typed = h("input", { autocomplete: "off", autocapitalize: "off", oninput: check });

  function check() {
    typed.setCustomValidity(plain(typed.value) === plain(scope.user) ? "" : "Type the user's id as it is shown.");
  }

  check();
  askToErase(scope, "user", scope.user, { method: "DELETE", path: "users" }, field("Type the id to confirm", typed));
}

function section(what, submit, ...controls) {
  const erase = h("button.danger", { "data-key": `erase ${what}` }, `Erase ${what}…`);
  const title = h("h3", what === "user" ? "This user" : `One ${what}`);
  return h(
    "li.stack.tight",
    h("div", title, h("p.muted", EFFECTS[what])),
    form("form.toolbar", submit, controls, erase),
  );
}

export function erasePanel(scope) {
  return region(scope, async () => {
    const versions = await scope.versions();
    const latest = new Map(versions.toReversed().map((version) => [version.id, version]));
    const memories = [...latest.values()].map(({ id, text }) => option(id, shortened(text, 80)));
    const memory = h(
      "select.wide",
      { required: true, "aria-label": "Memory" },
      option("", "Choose a memory"),
      memories,
    );
    const session = h("input", {
      required: true,
      list: "sessions",
      "aria-label": "Session id",
      placeholder: "Session id",
    });
    const sessions = [...new Set(versions.map((version) => version.session_id))].filter(Boolean);
    const eraseSession = () =>
      askToErase(scope, "session", session.value, {
        method: "DELETE",
        path: "sessions",
        params: { session_id: session.value },
      });
    return h(
      "ul.rows",
      section("memory", () => askToEraseMemory(scope, latest.get(memory.value)), memory),
      section(
        "session",
        eraseSession,
        session,
        h(
          "datalist",
          { id: "sessions" },
          sessions.map((id) => option(id)),
        ),
      ),
      section("user", () => askToEraseUser(scope)),
    );
  });
}
