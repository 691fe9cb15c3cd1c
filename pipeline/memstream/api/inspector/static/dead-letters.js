// Messages that could never succeed, of all the tenant's users.

import { call } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { action } from "./notices.js";
import { region } from "./region.js";
import { badge, button, details, empty, stored, time } from "./widgets.js";

const MOST_SHOWN = 200;

/** By their ids, never as "all": that would also settle letters which arrived after the list was drawn. */
function actions(scope, letters, suffix = "") {
  const ids = letters.map(({ id }) => id);
  const settle = (how) => call("POST", `dead-letters/${how}`, { body: { ids } }).finally(() => scope.changed());
  const discard = () =>
    ask({
      title: `Discard ${counted(ids.length, "dead letter")}?`,
      body: h("p.muted", "What is discarded cannot be replayed."),
      verb: "Discard",
      danger: true,
      done: "Discarded.",
      work: () => settle("discard"),
    });
  const own = (verb) => ({ key: `${verb}${suffix} ${ids[0]}`, about: suffix ? null : letters[0].reason });
  return h(
    "div.actions",
    action(
      `Replay${suffix}`,
      () => settle("replay"),
      "Replayed. What fails again comes back as a new letter.",
      own("replay"),
    ),
    button(`Discard${suffix}`, discard, { ...own("discard"), tone: "danger" }),
  );
}

function row(scope, letter) {
  const events = letter.event_ids.length > 0 && `event ${letter.event_ids.join(", ")}`;
  return h(
    "li",
    h("div.headline", stored(letter.reason), badge(letter.stage, "bad")),
    h(
      "div.footline",
      details(time(letter.time), letter.user_id && `user ${letter.user_id}`, events, h("code", letter.position)),
      actions(scope, [letter]),
    ),
  );
}

export function deadLettersPanel(scope) {
  return region(scope, async (signal) => {
    const { dead_letters: all } = await call("GET", "dead-letters", { signal });
    if (!all.length)
      return empty("No dead letters", "A message that can never succeed is set aside here, with the reason.");
    const letters = all.slice(0, MOST_SHOWN);
    const count = `${letters.length < all.length ? `The oldest ${letters.length} of ` : ""}${counted(all.length, "dead letter")}`;
    return h(
      "div.stack",
      h(
        "div.footline",
        h("p.muted", `${count}, of all users.`),
        letters.length > 1 && actions(scope, letters, " all shown"),
      ),
      h(
        "ul.rows",
        { "aria-label": "Dead letters" },
        letters.map((letter) => row(scope, letter)),
      ),
    );
  });
}
