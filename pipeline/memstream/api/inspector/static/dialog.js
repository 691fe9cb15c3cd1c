// A modal question. It names whom it is about, and stays open, with the reason, if what it asks for fails.

import { h, refocus, replace } from "./dom.js";
import { idText } from "./ids.js";
import { announce, complain } from "./notices.js";
import { whileBusy } from "./once.js";
import { button, form, trouble } from "./widgets.js";

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

function whose(caller, users) {
  const names = users.map((user, at) => [at > 0 && ", ", typeof user === "string" ? idText(user) : user]);
  return h(
    "dl.whose",
    h("div", h("dt", "Tenant"), " ", h("dd", idText(caller.tenant))),
    " ",
    h("div", h("dt", users.length > 1 ? "Users" : "User"), " ", h("dd", names)),
  );
}

/**
 * `work` does it and gives the words for what happened, and `after` runs once the dialog has gone. `recover` may answer
 * a failure with `{content, verb}`, to offer a way on. The question is about the scope's user unless `users` is given.
 */
export function ask(scope, { title, users, body, verb, danger = false, ready, work, recover, after }) {
  const opener = document.activeElement;
  const failure = h("div");
  const confirm = h(danger ? "button.destroy" : "button.primary", { disabled: Boolean(ready) }, verb);
  const cancel = button("Cancel", () => dialog.close());

  async function fail(error) {
    const offer = await recover?.(error).catch(() => null);
    if (!dialog.open) return complain(error);
    replace(failure, offer?.content ?? trouble(error));
    if (offer) Object.assign(confirm, { textContent: offer.verb ?? verb, disabled: !offer.verb });
  }

  function succeed(outcome) {
    dialog.close();
    after?.();
    announce(outcome);
  }

  function submit() {
    replace(failure);
    return work().then(succeed, fail);
  }

  function onclose() {
    const lost = document.activeElement === document.body || dialog.contains(document.activeElement);
    dialog.remove();
    if (lost) refocus(opener?.dataset.key, document.getElementById("main"));
  }

  const about = scope && whose(scope.caller, users ?? [scope.user ?? h("em", "none is open")]);
  // Cancel comes first, so that where there is nothing to type the focus starts on the harmless choice.
  const parts = [h("h2", title), about, body, failure, h("div.actions", cancel, confirm)];
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose },
    form("form.stack", () => whileBusy(confirm, submit), parts),
  );
  // Nothing can be agreed to before `ready` has put it on the page.
  ready?.then(
    () => (confirm.disabled = false),
    (error) => replace(failure, trouble(error)),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
