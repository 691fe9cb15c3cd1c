// The as-of slider. It stops where a fact began or ended, so that changes seconds apart and years apart are
// equally easy to reach.

import { h } from "./dom.js";
import { fromLocal, moment, toLocal } from "./format.js";
import { button } from "./widgets.js";

/** The service's own strings: it keeps microseconds, and a time rounded down would fall before its change. */
function stopsOf(versions) {
  const times = new Set(versions.flatMap((version) => [version.valid_from, version.valid_to]).filter(Boolean));
  const sorted = [...times].sort((one, other) => Date.parse(one) - Date.parse(other) || one.localeCompare(other));
  return sorted.length ? [new Date(Date.parse(sorted[0]) - 1000).toISOString(), ...sorted] : [];
}

export function asOfSlider(scope) {
  let stops = [];
  const range = h("input", {
    type: "range",
    id: "as-of",
    min: 0,
    oninput: () => scope.travel(stops[range.value] ?? null),
  });
  const exact = h("input", { type: "datetime-local", step: 1, "aria-label": "Exact time", onchange: typed });
  const reading = h("span.reading");
  const back = button("Back to now", () => {
    scope.travel(null);
    range.focus();
  });
  const element = h("div.as-of", h("div", h("label", { for: "as-of" }, "As of"), " ", reading), range, exact, back);

  function typed() {
    // A year that is still being typed, such as 0020, is not yet a time to ask about.
    if (/^[12]\d{3}-/.test(exact.value)) scope.travel(fromLocal(exact.value));
    else if (!exact.value && !exact.validity.badInput) scope.travel(null);
  }

  function position() {
    if (!scope.asOf) return stops.length;
    if (stops.includes(scope.asOf)) return stops.indexOf(scope.asOf);
    return Math.max(
      stops.findLastIndex((stop) => Date.parse(stop) <= Date.parse(scope.asOf)),
      0,
    );
  }

  function show() {
    Object.assign(range, { max: stops.length || 1, value: stops.length ? position() : 1, disabled: !stops.length });
    reading.textContent = scope.asOf ? moment(scope.asOf) : "now";
    range.setAttribute("aria-valuetext", reading.textContent);
    if (document.activeElement !== exact) exact.value = scope.asOf ? toLocal(scope.asOf) : "";
    back.disabled = !scope.asOf;
    element.classList.toggle("past", Boolean(scope.asOf));
  }

  async function load() {
    // Without its stops it still takes an exact time, and the panel below says what is wrong.
    stops = await scope.versions().then(stopsOf, () => stops);
    show();
  }

  scope.on("travelled", show);
  scope.on("changed", load);
  show();
  load();
  return element;
}
