// Text reaches the page only as text nodes, so no id or message can become markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

export const button = (text, onclick) => element("button", { type: "button", onclick }, text);

/** Make `select` offer `choices`, each [text, value], and call `onpick` with the value chosen. */
export function offer(select, choices, chosen, onpick) {
  select.replaceChildren(...choices.map(([text]) => element("option", {}, text)));
  select.selectedIndex = Math.max(0, chosen);
  select.onchange = () => onpick(choices[select.selectedIndex][1]);
  return select;
}

/** A select that acts as a menu, and goes back to its `title`. */
export function menu(title, choices, onpick, select = element("select", { ariaLabel: title })) {
  return offer(select, [[title], ...choices], 0, (value) => {
    select.selectedIndex = 0;
    if (value !== undefined) onpick(value);
  });
}

export function say(place, message = "") {
  place.textContent = message;
  place.hidden = !message;
}

export function number(value) {
  if (Array.isArray(value)) return value.map(number).join(", ") || "none";
  if (typeof value !== "number") return String(value ?? "");
  if (Number.isSafeInteger(value)) return value.toLocaleString("en");
  const size = Math.abs(value);
  return size < 1e-4 || size >= 1e6 ? value.toExponential(2) : value.toLocaleString("en", { maximumSignificantDigits: 4 });
}

export const words = (name) => name.replaceAll("_", " ");
