// One version as an entry of a timeline.

import { h } from "./dom.js";
import { badge, details, marks, stored, time } from "./widgets.js";

const OPS = { add: ["added", "good"], update: ["updated", "info"], delete: ["retracted", "bad"] };

function writer({ actor, author, model }) {
  if (actor === "api") return author ? `by the key ${author}` : "through the API";
  return `by the ${actor}${model ? ` (${model})` : ""}`;
}

export function versionEntry(version, actions, ...more) {
  const [verb, tone] = OPS[version.op];
  const standing = [version.current && badge("current", "good"), version.withdrawn && badge("withdrawn", "warn")];
  return h(
    `li.version.${tone}`,
    h("div.headline", stored(version.text), h("div.badges", marks(version), standing)),
    h(
      "div.footline",
      details(
        [h("strong", `v${version.version} ${verb}`), ` ${writer(version)}`],
        time(version.recorded_at),
        version.reason,
      ),
      h("div.actions", actions),
    ),
    more,
  );
}
