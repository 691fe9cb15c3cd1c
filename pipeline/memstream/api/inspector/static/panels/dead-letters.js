// Messages that could never succeed, of all the tenant's users.

import { call } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { idText, visibleId } from "../ids.js";
import { action } from "../notices.js";
import { pager, region } from "../region.js";
import { badge, button, details, empty, rows, stored, time } from "../widgets.js";

/** By their ids, never as "all": that would also settle letters which arrived after the list was drawn. */
function actions(scope, letters, suffix = "") {
  const ids = letters.map(({ id }) => id);

  async function settle(how) {
    const { dead_letters } = await scope.thenReload(call("POST", `dead-letters/${how}`, { body: { ids } }));
    return counted(dead_letters.length, "dead letter");
  }

  const discard = () =>
    ask(scope, {
      title: `Discard ${counted(ids.length, "dead letter")}?`,
      users: [...new Set(letters.map(({ user_id }) => user_id))].map((user) => user ?? h("em", "unknown")),
      body: h("p.muted", "What is discarded cannot be replayed."),
      verb: "Discard",
      danger: true,
      work: async () => `Discarded ${await settle("discard")}.`,
    });
  const replay = async () => `Queued ${await settle("replay")} again. What fails again comes back as a new letter.`;
  const own = (verb) => ({ key: `${verb}${suffix} ${ids[0]}`, about: suffix ? null : letters[0].reason });
  return h(
    "div.actions",
    action(`Replay${suffix}`, replay, own("replay")),
    button(`Discard${suffix}`, discard, { ...own("discard"), tone: "danger" }),
  );
}

function row(scope, letter) {
  const events = letter.event_ids.length > 0 && `event ${letter.event_ids.map(visibleId).join(", ")}`;
  return h(
    "li.stack.tight",
    h("div.headline", stored(letter.reason), badge(letter.stage, "bad")),
    letter.text_withheld ? h("p.muted", `No text: ${letter.text_withheld}.`) : h("blockquote", stored(letter.text)),
    h(
      "div.footline",
      details(
        time(letter.time),
        letter.user_id && ["user ", idText(letter.user_id)],
        events,
        h("code", letter.position),
      ),
      actions(scope, [letter]),
    ),
  );
}

export function deadLettersPanel(scope) {
  const view = region(scope, async (signal) => {
    const { items, more } = await read({ include_text: true }, signal);
    if (!items.length)
      return empty("No dead letters", "A message that can never succeed is set aside here, with the reason.");
    const count = h("p.muted", `${more ? "The oldest " : ""}${counted(items.length, "dead letter")}, of all users.`);
    const head = h("div.footline", count, items.length > 1 && actions(scope, items, " all shown"));
    return h(
      "div.stack",
      head,
      rows(
        "Dead letters",
        items.map((letter) => row(scope, letter)),
      ),
      more,
    );
  });
  const read = pager("dead-letters", "dead_letters", view.refresh);
  return view;
}
