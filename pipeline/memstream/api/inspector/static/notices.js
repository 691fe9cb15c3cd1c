// What became of an action. Success fades; a failure stays until it is dismissed or another action follows.

import { h, replace } from "./dom.js";
import { whileBusy } from "./once.js";
import { button, trouble } from "./widgets.js";

const SHOWN_MS = 8000;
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

/** A button that changes something at once. `work` gives the words for what the service says happened. */
export function action(label, work, options) {
  const control = button(label, () => whileBusy(control, () => work().then(announce, complain)), options);
  return control;
}
