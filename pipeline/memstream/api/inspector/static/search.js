// Searching, with the service's reasons for each result and each signal's share of its score.

import { call } from "./api.js";
import { h } from "./dom.js";
import { counted, lag, percent, signed } from "./format.js";
import { region } from "./region.js";
import { signalName } from "./signals.js";
import { badge, details, empty, form, marks, option, stored, time } from "./widgets.js";

const KINDS = { turn: "Turns", fact: "Facts", summary: "Summaries", reflection: "Reflections" };
const MAIN_SIGNALS = 4;
const WHOLE_CHARS = 400;

function signalRow([name, share], largest) {
  const bar = h(share < 0 ? "span.against" : "span.for");
  bar.style.width = `${(50 * Math.abs(share)) / largest}%`;
  return h(
    "li",
    h("span", { title: name }, signalName(name)),
    h("span.bar", bar),
    h("span.number", signed(share)),
  );
}

function signals(result, largest) {
  const shares = Object.entries(result.explain);
  const list = (some) =>
    h(
      "ul.signals",
      some.map((share) => signalRow(share, largest)),
    );
  const rest = shares.slice(MAIN_SIGNALS);
  const sum = signed(rest.reduce((total, [, share]) => total + share, 0));
  const summary = h("summary", `${counted(rest.length, "smaller signal")}, together ${sum}`);
  return [
    h("p.details", `Score ${signed(result.score)}, by signal`),
    list(shares.slice(0, MAIN_SIGNALS)),
    rest.length > 0 && h("details", summary, list(rest)),
  ];
}

function reasons(result) {
  return h(
    "ul.reasons",
    { "aria-label": "Reasons" },
    result.reasons.map((sentence) => h("li", sentence)),
  );
}

/** A short text is shown whole, since a clause alone can mislead. */
function words({ text, passage, tool_text }) {
  return passage && (tool_text || text.length > WHOLE_CHARS) ? `… ${passage} …` : text;
}

function row(result, rank, largest) {
  const kind = badge(result.overview ? "overview" : result.kind, result.kind === "turn" ? "plain" : "info");
  const badges = h("div.badges", result.outdated && badge("outdated", "warn"), marks(result), kind);
  const relevance = h("span.number", { title: "Relevance" }, percent(result.relevance));
  return h(
    "li.result",
    h("div.rank", h("strong", `${rank}`), relevance),
    h(
      "div.stack.tight",
      h("div.headline", stored(words(result)), badges),
      details(
        result.name ?? result.role,
        time(result.timestamp),
        result.session_id && `session ${result.session_id}`,
        result.cites && `rests on ${counted(result.cites.length, "fact")}`,
      ),
    ),
    h("div", reasons(result), signals(result, largest)),
  );
}

export function searchPanel(scope) {
  const query = h("input", { type: "search", required: true, "aria-label": "Query", placeholder: "Where do I live?" });
  const kinds = Object.entries(KINDS).map(([value, label]) => option(value, label));
  const kind = h("select", { "aria-label": "Kind", onchange: () => refresh() }, option("", "All kinds"), kinds);
  const limits = [10, 50, 200].map((count) => option(count, `Best ${count}`));
  const limit = h("select", { "aria-label": "Results", onchange: () => refresh() }, limits);
  let asked = "";

  const { element, refresh } = region(scope, async (signal) => {
    if (!asked) return empty("Ask as an agent would", "Each result comes with its relevance and the reasons for it.");
    const filters = { kinds: kind.value ? [kind.value] : null, limit: Number(limit.value), as_of: scope.asOf };
    const began = performance.now();
    const body = { user_id: scope.user, query: asked, explain: true, ...filters };
    const { results } = await call("POST", "search", { body, signal });
    if (!results.length) return empty("Nothing to find", "This user has nothing of that kind at that time.");
    // One scale for all results, so that their bars can be compared.
    const largest = Math.max(...results.flatMap((result) => Object.values(result.explain).map(Math.abs)));
    return [
      h("p.details", { role: "status" }, `${counted(results.length, "result")} in ${lag(performance.now() - began)}`),
      h(
        "ol.rows",
        { "aria-label": "Results" },
        results.map((result, at) => row(result, at + 1, largest)),
      ),
    ];
  });

  function submit() {
    asked = query.value.trim();
    refresh();
  }

  const controls = form("form.toolbar", submit, query, kind, limit, h("button.primary", "Search"));
  return { element: h("div.stack", controls, element), refresh };
}
