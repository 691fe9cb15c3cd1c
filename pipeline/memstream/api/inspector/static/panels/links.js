// Links from one panel into another.

import { toUser } from "../address.js";
import { link } from "../widgets.js";

const of = (scope, user, changes) => (user && user !== scope.user ? toUser(user, changes) : changes);

/** `user` is given where it may not be the open one. */
export function conversationLink(scope, eventId, { label = "Conversation", user, about } = {}) {
  const changes = of(scope, user, { panel: "conversations", around: eventId, session: null, sessionless: null });
  return link(label, changes, { about });
}

export function historyLink(scope, id, { label = "History", user, about, key = `history ${id}` } = {}) {
  return link(label, of(scope, user, { panel: "timeline", memory: id }), { about, key });
}

/** Where a result of a search or a line of a context comes from. */
export function sourceLinks(scope, { id, kind, sources, session_id, user_id: user, text: about }) {
  const session = { panel: "conversations", session: session_id, around: null, sessionless: null };
  return [
    kind === "fact" && historyLink(scope, id, { user, about }),
    kind === "summary"
      ? session_id && link("Conversation", of(scope, user, session), { about })
      : sources.length > 0 && conversationLink(scope, sources[0], { user, about }),
  ];
}
