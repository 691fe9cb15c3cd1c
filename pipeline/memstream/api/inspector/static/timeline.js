// Every version of every fact, newest first, or those of the one that is chosen.

import { h, replace } from "./dom.js";
import { memoryHistory } from "./history.js";
import { pager, region } from "./region.js";
import { versionEntry } from "./versions.js";
import { button, empty } from "./widgets.js";

export function timelinePanel(scope) {
  let chosen = null;
  const back = button("← All memories", () => scope.emit("history", null));
  const view = region(scope, (signal) => (chosen ? memoryHistory(scope, chosen, signal) : log(signal)));
  const read = pager(scope, "log", "versions", view.refresh);
  const bar = h("div", { hidden: true }, back);

  function entry(version) {
    const options = { tone: "quiet", key: `history ${version.id} ${version.version}`, about: version.text };
    return versionEntry(
      version,
      button("History", () => scope.emit("history", version.id), options),
    );
  }

  async function log(signal) {
    const { items, more } = await read({}, signal);
    if (!items.length)
      return empty("No versions yet", "Each time a fact is added, changed or retracted, it is listed here.");
    return [h("ol.timeline", { "aria-label": "Timeline" }, items.map(entry)), more];
  }

  function choose(id) {
    chosen = id;
    bar.hidden = !id;
    replace(view.element);
  }

  return { element: h("div.stack", bar, view.element), refresh: view.refresh, choose };
}
