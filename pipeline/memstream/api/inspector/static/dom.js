// Building elements. A string child becomes a text node: nothing here parses markup.

const present = (value) => value !== null && value !== undefined && value !== false;
const nodes = (children) => children.flat(Infinity).filter(present);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (present(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

/** `h("p.muted.small", {title: "…"}, "text", child)`. The attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = fill(document.createElement(tag), rest[0]?.constructor === Object ? rest.shift() : {}, rest);
  if (classes.length) element.classList.add(...classes);
  return element;
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function replace(parent, ...children) {
  parent.replaceChildren(...nodes(children));
}

/** A repaint replaces the focused control. Its successor has the same `data-key`. */
export function refocus(key, fallback) {
  const successors = key ? [...document.querySelectorAll(`[data-key="${CSS.escape(key)}"]`)] : [];
  (successors.find((each) => each.getClientRects().length) ?? fallback).focus({ preventScroll: true });
}
