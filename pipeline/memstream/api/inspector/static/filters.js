// Controls whose values live in the address. A panel reads the address, never the control.

import { address, adjust } from "./address.js";
import { h } from "./dom.js";
import { timeField } from "./time-field.js";
import { option } from "./widgets.js";

/** A set of such controls. */
export function filters() {
  const showers = [];

  function bind(name, control, show) {
    let shown = null;
    showers.push((view) => {
      if (shown !== (view[name] ?? "")) show((shown = view[name] ?? "")); // or a reload would undo what is being typed
    });
    return control;
  }

  /** `choices` maps values to labels. The first is the default, which the address leaves out. */
  function choice(name, choices, attributes = {}) {
    const options = choices.map(([value, label], at) => option(at ? value : "", label));
    const control = h("select", { ...attributes, onchange: () => adjust({ [name]: control.value }) }, options);
    return bind(name, control, (value) => {
      if (!options.some((each) => each.value === value)) options.push(control.appendChild(option(value)));
      control.value = value;
    });
  }

  function text(name, attributes = {}, tag = "input") {
    const control = h(tag, { name, ...attributes });
    return bind(name, control, (value) => (control.value = value));
  }

  function time(name, label, usualTime) {
    const { element, set } = timeField(label, usualTime, (value) => adjust({ [name]: value }));
    return bind(name, element, set);
  }

  /** A panel: the controls, and below them a region. */
  function around(controls, view) {
    function refresh() {
      for (const show of showers) show(address());
      return view.refresh();
    }

    return { element: h("div.stack", controls, view.element), refresh };
  }

  return { choice, text, time, around };
}

/** What is typed in a form's text controls, as changes to the address. */
export const typedIn = (form) => Object.fromEntries(new FormData(form));
