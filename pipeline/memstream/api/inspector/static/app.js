// The page: which user and panel are shown. Both are kept in the URL's fragment, which no server sees.

import { h, replace } from "./dom.js";
import { keyControls } from "./keys.js";
import { clearNotices, complain } from "./notices.js";
import { sayPanel } from "./say.js";
import { Scope } from "./scope.js";
import { tabs } from "./tabs.js";
import { userPicker } from "./users.js";
import { button, trouble } from "./widgets.js";

const main = document.getElementById("main");
const picker = userPicker(open);
let scope = null;

const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function remember(change) {
  const parts = Object.entries({ ...place(), ...change }).filter(([, value]) => value);
  history.replaceState(null, "", `#${new URLSearchParams(parts)}`);
}

function open(user) {
  scope?.end();
  const own = (scope = new Scope(user));
  own.on("shown", (panel) => remember({ panel }));
  own.on("erased", (what) => user === scope?.user && (what === "user" ? leaveErased() : open(user)));
  remember({ user });
  picker.show(user);
  replace(main, sayPanel(own), tabs(own, place().panel));
}

function leaveErased() {
  picker.clear();
  open(null);
  picker.load().catch(complain);
}

async function start() {
  scope?.end();
  scope = null;
  clearNotices();
  // An open question was about what is now being dropped.
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  picker.clear();
  replace(main, h("div.loading", { role: "status" }, "Loading…"));
  try {
    const listed = await picker.load();
    if (!scope) open(place().user || listed[0] || null);
  } catch (error) {
    if (!scope && error.name !== "AbortError") replace(main, trouble(error, button("Try again", start)));
  }
}

function refresh() {
  if (!scope) return start();
  scope.changed();
  return picker.load().catch(complain);
}

function restart() {
  if (scope) remember({ user: null }); // they were the last key's user, whom this one may not know
  start();
}

document
  .getElementById("top")
  .append(picker.element, h("div.actions", button("Refresh", refresh), keyControls(restart)));
addEventListener("hashchange", start);
start();
