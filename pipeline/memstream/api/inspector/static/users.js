// The user picker: those whom the service lists, or any id.

import { call } from "./api.js";
import { h, replace } from "./dom.js";
import { tidiedId, visibleId } from "./ids.js";
import { complain } from "./notices.js";
import { button, caution, field, form, option } from "./widgets.js";

const PAGE_SIZE = 200;

export function userPicker(choose) {
  const select = h("select", { "aria-label": "User", onchange: () => choose(select.value) });
  const input = h("input", {
    required: true,
    placeholder: "Any user id",
    "aria-label": "Any user id",
    autocapitalize: "off",
  });
  const more = button("More users", () => load(cursor).then(() => select.focus(), complain));
  const hint = h("div.hint");
  let [listed, cursor, current, loading] = [[], null, null, null];

  function show(user = current) {
    current = user;
    const users = [...new Set([...listed, current])].filter(Boolean);
    replace(
      select,
      !current && h("option", { value: "", disabled: true }, "None"),
      users.map((id) => option(id, visibleId(id))),
    );
    select.value = current ?? "";
    select.disabled = !users.length;
    more.hidden = !cursor;
    const tidied = current && tidiedId(current);
    const warning = `The id “${current && visibleId(current)}” has blanks or signs that cannot be seen. `;
    replace(
      hint,
      tidied &&
        tidied !== current &&
        caution(
          warning,
          button(`Open “${tidied}”`, () => choose(tidied)),
        ),
    );
  }

  async function load(after) {
    loading?.abort();
    loading = new AbortController();
    const reply = await call("GET", "users", { params: { limit: PAGE_SIZE, cursor: after }, signal: loading.signal });
    [listed, cursor] = [[...(after ? listed : []), ...reply.users], reply.next_cursor];
    show();
  }

  function clear() {
    [listed, cursor] = [[], null];
    show(null);
  }

  function open() {
    choose(input.value);
    input.value = "";
  }

  clear();
  const element = h(
    "div.picker",
    field("User", select),
    more,
    form("form.joined", open, input, h("button", "Open")),
    hint,
  );
  return { element, show, load, clear };
}
