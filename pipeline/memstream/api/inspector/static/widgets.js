// Small parts that the panels share.

import { h } from "./dom.js";
import { moment } from "./format.js";

const TROUBLES = {
  0: "The service cannot be reached",
  401: "An API key is needed",
  403: "Not allowed",
  404: "Not found",
  409: "It has changed meanwhile",
  422: "Not accepted",
  429: "Too many calls",
  503: "The service is not ready",
};

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);
export const stored = (text) => h("p.stored", { dir: "auto" }, text);
export const time = (value) => h("time", { datetime: value, title: value }, moment(value));
export const field = (label, control) => h("label.field", h("span", label), control);
export const empty = (title, advice) => h("div.empty", h("strong", title), h("p", advice));
export const option = (value, label = value) => h("option", { value }, label);
export const details = (...parts) =>
  h(
    "p.details",
    parts.filter(Boolean).map((part) => h("span", part)),
  );

/** `key` lets the focus survive a repaint. `about` tells a screen reader which row's button this is. */
export function button(label, onclick, { tone = "plain", key, about } = {}) {
  return h(`button.${tone}`, { type: "button", onclick, "data-key": key, "aria-description": about }, label);
}

export function form(selector, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h(selector, { onsubmit }, children);
}

/** It scrolls sideways where it does not fit, which a keyboard can only do if it takes the focus. */
export function scroller(label, content) {
  return h("div.scroller", { role: "group", "aria-label": label, tabindex: 0 }, content);
}

export function table(headings, rows) {
  const head = h(
    "tr",
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  return h(
    "table",
    h("thead", head),
    h(
      "tbody",
      rows.map((cells) =>
        h(
          "tr",
          cells.map((cell) => h("td", cell)),
        ),
      ),
    ),
  );
}

export function trouble(error, ...actions) {
  const title = `${TROUBLES[error.status] ?? "Something went wrong"}${error.status ? ` (${error.status})` : ""}`;
  const detail = error.message.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));
  return h("div.trouble", { role: "alert" }, h("div", h("strong", title), h("p", detail)), actions);
}

export function marks(fact) {
  return [
    fact.confirmed && badge("confirmed", "good"),
    fact.hidden && badge("hidden", "warn"),
    fact.sensitive && badge("sensitive", "warn"),
    (fact.labels ?? []).map((label) => badge(label)),
  ];
}
