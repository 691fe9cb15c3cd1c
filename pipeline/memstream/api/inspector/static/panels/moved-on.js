// A change that was refused because the memory has changed since it was drawn.

import { memoryPath } from "../api.js";
import { h } from "../dom.js";
import { caution, stored } from "../widgets.js";

/** For a dialog's `recover`. It shows the memory as it is now, and gives `adopt` that version to go on from. */
export function offerToGoOn(scope, id, verb, adopt, { evenIfRetracted = false } = {}) {
  return async (error) => {
    if (error.status !== 409) return null;
    const { versions } = await scope.get(memoryPath(id, "history"));
    const current = versions.find((each) => each.current);
    adopt(versions.at(-1).version);
    const now = current
      ? [h("p", `It has changed meanwhile. Version ${current.version} says:`), h("blockquote", stored(current.text))]
      : h("p", "It has changed meanwhile, and no longer holds.");
    return {
      content: h("div", { role: "alert" }, caution(now)),
      verb: (current || evenIfRetracted) && `${verb} anyway`,
    };
  };
}
