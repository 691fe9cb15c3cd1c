// A day and a time of day. The browser's own field for both has no value, and says nothing, until both are complete.

import { h } from "./dom.js";
import { fromLocal, toLocal } from "./format.js";

/** A day alone gets `usualTime`, where it can be seen. `changed` is given an ISO time, or null once it is emptied. */
export function timeField(label, usualTime, changed = () => {}) {
  const events = { onchange, onblur: check };
  const day = h("input", {
    type: "date",
    min: "1000-01-01",
    max: "9999-12-31",
    "aria-label": `${label}: day`,
    ...events,
  });
  const clock = h("input", { type: "time", step: 1, "aria-label": `${label}: time`, ...events });
  const message = h("span.fault", { role: "alert" });
  const element = h("span.time-field", day, clock, message);

  function fault() {
    // A year that is still being typed, such as 0020, is under the minimum.
    if (day.validity.badInput || day.validity.rangeUnderflow) return "Complete the day.";
    if (clock.validity.badInput) return "Complete the time.";
    return clock.value && !day.value ? "Give a day too." : "";
  }

  const value = () => (day.value && !fault() ? fromLocal(day.value, clock.value || usualTime) : null);

  function check() {
    day.setCustomValidity(fault());
    message.textContent = fault();
  }

  function onchange(event) {
    if (event.target === day && !day.value && !day.validity.badInput) clock.value = "";
    if (day.value && !clock.value && !clock.validity.badInput) clock.value = usualTime;
    day.setCustomValidity(fault());
    if (fault()) return;
    check();
    changed(value());
  }

  function set(time) {
    if (element.contains(document.activeElement)) return;
    [day.value, clock.value] = toLocal(time);
    check();
  }

  return { element, value, set };
}
