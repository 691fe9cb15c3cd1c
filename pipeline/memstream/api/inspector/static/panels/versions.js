// One version as an entry of a timeline.

import { h } from "../dom.js";
import { badge, caution, details, marks, stored, time } from "../widgets.js";

const OPS = { add: ["added", "good"], update: ["updated", "info"], delete: ["retracted", "bad"] };

const NEVER_HELD = "What replaced it is dated no later than it was said, so there is no time at which it held.";
const MOST_EXPLAINED = 3;

/** Why As of cannot reach these versions. */
export function neverHeld(versions) {
  const unreachable = versions.filter((each) => each.never_held && each.op !== "delete").slice(0, MOST_EXPLAINED);
  const lines = unreachable.map(({ text, timestamp }) =>
    h("p", h("q", { dir: "auto" }, text), " was said on ", time(timestamp), `. ${NEVER_HELD}`),
  );
  return lines.length > 0 && caution(lines);
}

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
    version.never_held && h("p.muted", NEVER_HELD),
    more,
  );
}
