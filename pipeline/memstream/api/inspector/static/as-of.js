// The as-of slider. It stops where a fact began or ended, so that changes seconds apart and years apart are
// equally easy to reach.

import { address, adjust } from "./address.js";
import { h, replace } from "./dom.js";
import { moment } from "./format.js";
import { neverHeld } from "./panels/versions.js";
import { timeField } from "./time-field.js";
import { button } from "./widgets.js";

/** The service's own strings: it keeps microseconds, and a time rounded down would fall before its change. */
function stopsOf(versions) {
  const times = new Set(versions.flatMap((version) => [version.valid_from, version.valid_to]).filter(Boolean));
  const sorted = [...times].sort((one, other) => Date.parse(one) - Date.parse(other) || one.localeCompare(other));
  return sorted.length ? [new Date(Date.parse(sorted[0]) - 1000).toISOString(), ...sorted] : [];
}

export function asOfSlider(scope) {
  let [stops, versions] = [[], []];
  const travel = (time) => adjust({ as_of: time });
  const range = h("input", { type: "range", id: "as-of", min: 0, oninput: () => travel(stops[range.value]) });
  const exact = timeField("As of", "23:59:59", travel);
  const reading = h("span.reading");
  const explanation = h("div");
  const back = button("Back to now", () => {
    travel(null);
    range.focus();
  });
  const bar = h("div.as-of", h("div", h("label", { for: "as-of" }, "As of"), " ", reading), range, exact.element, back);

  function position(asOf) {
    if (!asOf) return stops.length;
    if (stops.includes(asOf)) return stops.indexOf(asOf);
    return Math.max(
      stops.findLastIndex((stop) => Date.parse(stop) <= Date.parse(asOf)),
      0,
    );
  }

  function show() {
    const asOf = address().as_of;
    Object.assign(range, { max: stops.length || 1, value: stops.length ? position(asOf) : 1, disabled: !stops.length });
    reading.textContent = asOf ? moment(asOf) : "now";
    range.setAttribute("aria-valuetext", reading.textContent);
    exact.set(asOf);
    back.disabled = !asOf;
    bar.classList.toggle("past", Boolean(asOf));
    replace(explanation, asOf && neverHeld(versions));
  }

  async function refresh() {
    show();
    // Without its stops it still takes an exact time, and the panel below says what is wrong.
    versions = await scope.versions().catch(() => versions);
    stops = stopsOf(versions);
    show();
  }

  return { element: h("div.stack.tight", bar, explanation), refresh };
}
