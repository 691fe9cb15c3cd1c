// What became of an action. Success fades; a failure stays until it is dismissed or another action follows.

import { h, replace } from "./dom.js";
import { button, trouble } from "./widgets.js";

const SHOWN_MS = 5000;
const notices = document.getElementById("notices");

export const clearNotices = () => replace(notices);

export function announce(text) {
  const notice = h("p.notice", text);
  replace(notices, notice);
  setTimeout(() => notice.remove(), SHOWN_MS);
}

export function complain(error) {
  if (error.name !== "AbortError") replace(notices, trouble(error, button("Dismiss", clearNotices)));
}

/** Runs `work` unless this control's last is still running. It is not `disabled`, which would drop the focus. */
export async function whileBusy(control, work) {
  if (control.hasAttribute("aria-disabled")) return;
  control.setAttribute("aria-disabled", "true");
  try {
    await work();
  } finally {
    control.removeAttribute("aria-disabled");
  }
}

/** A button that changes something at once. */
export function action(label, work, done, options) {
  const control = button(label, () => whileBusy(control, () => work().then(() => announce(done), complain)), options);
  return control;
}
