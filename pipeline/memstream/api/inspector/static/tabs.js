// The panels and the tabs between them. A panel is `{element, refresh}`, and is loaded only while it is shown.

import { asOfSlider } from "./as-of.js";
import { deadLettersPanel } from "./dead-letters.js";
import { h, replace } from "./dom.js";
import { erasePanel } from "./erase.js";
import { graphPanel } from "./graph.js";
import { memoriesPanel } from "./memories.js";
import { proposalsPanel } from "./proposals.js";
import { searchPanel } from "./search.js";
import { timelinePanel } from "./timeline.js";
import { empty } from "./widgets.js";

const PANELS = {
  memories: { title: "Memories", build: memoriesPanel, travels: true },
  search: { title: "Search", build: searchPanel, travels: true },
  graph: { title: "Graph", build: graphPanel, travels: true },
  timeline: { title: "Timeline", build: timelinePanel },
  proposals: { title: "Proposals", build: proposalsPanel },
  "dead-letters": { title: "Dead letters", build: deadLettersPanel, ofAllUsers: true },
  erase: { title: "Erase", build: erasePanel },
};
const NAMES = Object.keys(PANELS);

function nobody() {
  const advice = "Pick one above, or type any id and press Open. A user exists from their first turn.";
  return { element: empty("No user is open", advice), refresh() {} };
}

export function tabs(scope, first) {
  const each = (make) => Object.fromEntries(NAMES.map((name) => [name, make(PANELS[name], name)]));
  const panels = each(({ build, ofAllUsers }) => (scope.user || ofAllUsers ? build(scope) : nobody()));
  const buttons = each(({ title }, name) => {
    const attributes = { role: "tab", id: `tab-${name}`, "aria-controls": "panel", onclick: () => show(name) };
    return h("button", attributes, title);
  });
  const slider = scope.user && asOfSlider(scope);
  const body = h("div.panel", { role: "tabpanel", id: "panel", tabindex: -1 });
  const waiting = h("span.count", { hidden: true });
  let shown;

  function show(name) {
    shown = name;
    for (const [other, tab] of Object.entries(buttons)) {
      tab.setAttribute("aria-selected", other === name);
      tab.tabIndex = other === name ? 0 : -1;
    }
    body.setAttribute("aria-labelledby", `tab-${name}`);
    replace(body, PANELS[name].travels && slider, panels[name].element);
    panels[name].refresh();
    scope.emit("shown", name);
  }

  function onkeydown(event) {
    const at = NAMES.indexOf(shown);
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % NAMES.length, Home: 0, End: -1 }[event.key];
    if (to === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    show(NAMES.at(to));
    buttons[shown].focus();
  }

  async function countProposals() {
    // The count is a hint. If it cannot be had, the panel says why.
    const { proposals } = await scope.get("proposals").catch(() => ({ proposals: [] }));
    waiting.textContent = proposals.length;
    waiting.hidden = !proposals.length;
  }

  scope.on("changed", () => panels[shown].refresh());
  scope.on("travelled", () => panels[shown].refresh());
  scope.on("history", (id) => {
    panels.timeline.choose(id);
    show("timeline");
    body.focus();
  });
  if (scope.user) {
    buttons.proposals.append(" ", waiting);
    scope.on("changed", countProposals);
    countProposals();
  }
  show(NAMES.includes(first) ? first : NAMES[0]);
  return h(
    "section.card.workspace",
    h("div", { role: "tablist", "aria-label": "Panels", onkeydown }, Object.values(buttons)),
    body,
  );
}
