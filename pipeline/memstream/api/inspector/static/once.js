// A button acts once for each press.

/**
 * The second click of a double-click is dropped for the whole page, because it can land on another button: the next
 * row's after a repaint, or one in the dialog that the first click opened. So are the repeats of a held key.
 */
export function dropRepeats() {
  function drop(event) {
    event.preventDefault();
    event.stopPropagation();
  }

  const isControl = (event) => event.target.closest?.("button, a, [role=button]");
  addEventListener("click", (event) => event.detail > 1 && isControl(event) && drop(event), { capture: true });
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && drop(event), { capture: true });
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
