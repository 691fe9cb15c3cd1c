// A modal question. It stays open, with the reason, if what it asks for fails.

import { h, refocus, replace } from "./dom.js";
import { announce, complain, whileBusy } from "./notices.js";
import { button, form, trouble } from "./widgets.js";

/** `work` does it, `done` says so, and `after` runs once the dialog has gone. */
export function ask({ title, body, verb, danger = false, work, done, after }) {
  const opener = document.activeElement;
  const failure = h("div");
  const confirm = h(danger ? "button.destroy" : "button.primary", verb);
  const cancel = button("Cancel", () => dialog.close());

  async function submit() {
    replace(failure);
    try {
      await work();
    } catch (error) {
      return dialog.open ? replace(failure, trouble(error)) : complain(error);
    }
    dialog.close();
    after?.();
    announce(done);
  }

  function onclose() {
    const lost = document.activeElement === document.body || dialog.contains(document.activeElement);
    dialog.remove();
    if (lost) refocus(opener?.dataset.key, document.getElementById("main"));
  }

  // Cancel comes first, so that where there is nothing to type the focus starts on the harmless choice.
  const parts = [h("h2", title), body, failure, h("div.actions", cancel, confirm)];
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose },
    form("form.stack", () => whileBusy(confirm, submit), parts),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
