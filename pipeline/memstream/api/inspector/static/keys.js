// Asking for an API key, changing it and forgetting it.

import { call, refusals, storedKey } from "./api.js";
import { ask } from "./dialog.js";
import { h, replace } from "./dom.js";
import { button, field } from "./widgets.js";

/** Another key may be another tenant's, so `restart` must drop all that is shown. */
export function keyControls(restart) {
  const element = h("div.actions");
  let dialog;

  function show(needed) {
    const held = Boolean(storedKey.get());
    const change = button(held ? "Change key" : "Enter key", askForKey, { key: "key" });
    replace(element, (held || needed) && change, held && button("Forget key", forget));
  }

  function forget() {
    storedKey.forget();
    show();
    restart();
  }

  function askForKey() {
    if (dialog?.open) return;
    const rules = {
      required: true,
      pattern: "\\s*[!-~]+\\s*",
      title: "ASCII letters, digits and signs, without spaces",
    };
    const input = h("input", { type: "password", autocomplete: "off", ...rules });
    dialog = ask(null, {
      title: "Enter an API key",
      body: [
        h("p.muted", "It is kept in this tab until you close it, and sent only to this service."),
        field("API key", input),
      ],
      verb: "Use key",
      async work() {
        const key = input.value.trim();
        await call("GET", "key", { key });
        storedKey.set(key);
        show();
        return "Key accepted.";
      },
      after: restart,
    });
  }

  refusals.addEventListener("unauthorized", () => {
    if (dialog?.open) return;
    show(true);
    askForKey();
  });
  show();
  return element;
}
