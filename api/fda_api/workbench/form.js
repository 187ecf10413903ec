// A form that edits a spec in place, made from the spec's schema.
import { button, element, offer, words } from "./dom.js";
import { formOf, forms, inputKind, isObject, literals, starter } from "./schema.js";

const FOLDED = {
  "Prepare the curves": ["select", "window", "at", "transform", "basis", "penalty", "derivative"],
  "Grid, seed and limits": ["grid", "seed", "time_limit_seconds", "retention_seconds", "webhook"],
};
const LONGEST_SHOWN = 2000;
const same = (first, second) => JSON.stringify(first) === JSON.stringify(second);
const step = (pointer, name) => `${pointer}/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`;
const given = (value) => Object.fromEntries(Object.entries(value).filter(([, each]) => each !== null));
let fieldCount = 0;

/** `inputs(kind)` lists what can be picked, as [text, value], the likeliest first. */
export function buildForm(schema, spec, inputs) {
  const definitions = schema.$defs;
  const begin = (form) => starter(form, definitions, (kind) => inputs(kind)[0]?.[1]);

  function group(form, value, pointer) {
    const names = Object.keys(form.properties).filter((name) => !("const" in form.properties[name]));
    const row = (name) => field(name, form.properties[name], value, pointer, form.required?.includes(name));
    const folds = Object.entries(FOLDED).map(([title, own]) => [title, names.filter((name) => own.includes(name))]);
    const folded = folds.filter(([, own]) => own.length > 4 && !(spec.method === "smooth" && own.includes("basis")));
    const open = names.filter((name) => !folded.some(([, own]) => own.includes(name)));
    const rank = (name) => (name === "data" ? 0 : form.required?.includes(name) ? 1 : 2);
    return [
      ...open.sort((first, second) => rank(first) - rank(second)).map(row),
      ...folded.map(([title, own]) =>
        element("details", { open: own.includes("basis") && own.some((name) => value[name]) }, element("summary", {}, title), own.map(row))),
    ];
  }

  function entries(form, value, pointer) {
    const name = element("input", { placeholder: "a new name", ariaLabel: "A new name" });
    const row = (key) => field(key, form.additionalProperties, value, pointer, false);
    const adder = element("div", { className: "row" }, name, button("Add", () => {
      if (!name.value || Object.hasOwn(value, name.value) || name.value === "__proto__") return name.focus();
      const options = forms(form.additionalProperties, definitions);
      value[name.value] = inputKind(options) ? inputs(inputKind(options))[0]?.[1] : begin(options[0]);
      adder.before(row(name.value));
      name.value = "";
    }));
    return [...Object.keys(value).map(row), adder];
  }

  function field(name, schema, owner, above, required) {
    const options = forms(schema, definitions), pointer = step(above, name), id = `field-${++fieldCount}`;
    const inner = element("div", { className: "group" });
    const set = (value) => (value === undefined ? delete owner[name] : (owner[name] = value));
    const unset = required ? [] : [[isObject(schema.default) || schema.default == null ? "—" : `${schema.default} (default)`]];
    const objects = options.filter((option) => option.type === "object"), kind = inputKind(options);
    const typed = options.some((option) => ["number", "integer", "array"].includes(option.type) || (option.type === "string" && !literals([option]).length));
    const pick = (choices, onpick = set) =>
      offer(element("select"), choices, choices.findIndex(([, value]) => same(value, owner[name])), onpick);
    let control;

    if (kind) {
      const choices = [...(required && owner[name] !== undefined ? [] : [["—"]]), ...inputs(kind)];
      const current = isObject(owner[name]) ? given(owner[name]) : owner[name];
      if (!choices.some(([, value]) => same(value, current))) choices.unshift([current.dataset ?? current.job ?? "as in the JSON", current]);
      set(current);
      control = pick(choices);
    } else if (typed) {
      control = textBox(owner[name], schema.default, literals(options), set, inner);
    } else if (objects.length) {
      const fill = () => {
        const form = isObject(owner[name]) && formOf(owner[name], objects);
        inner.replaceChildren(...(form ? (form.properties ? group : entries)(form, owner[name], pointer) : []));
      };
      const title = (form) => form.properties?.type?.const ?? (objects.length === 1 ? "set" : (form.title ?? "by name").replace(/(?<=.)[A-Z]/g, " $&").toLowerCase());
      const plain = [...literals(options), ...(options.some((option) => option.type === "boolean") ? [false] : [])];
      const choices = [...unset, ...objects.map((form) => [title(form), form]), ...plain.map((value) => [String(value), value])];
      const chosen = choices.findIndex(([, value]) => value === (formOf(owner[name], objects) ?? owner[name]));
      control = offer(element("select"), choices, chosen, (value) => {
        set(isObject(value) ? begin(value) : value);
        fill();
      });
      if (choices.length === 1) control.style.visibility = "hidden";
      fill();
    } else if (options[0].type === "boolean" && typeof schema.default === "boolean") {
      control = element("input", { type: "checkbox", checked: owner[name] ?? schema.default, onchange: () => set(control.checked) });
    } else {
      const values = options[0].type === "boolean" ? [true, false] : literals(options);
      control = pick([...unset, ...values.map((value) => [String(value), value])]);
    }

    control.id = id;
    const help = schema.description ?? (options.length === 1 ? options[0].description : undefined);
    const made = element("div", { className: "field" },
      element("label", { htmlFor: id, title: help ?? "" }, words(name)), control,
      help && element("p", { className: "hint" }, help), inner);
    made.dataset.pointer = pointer;
    return made;
  }

  return group(schema, spec, "");
}

/** It takes a number, a word, a list with or without brackets, or any JSON. */
function textBox(value, fallback, suggestions, set, beside) {
  const text = (each) => (each == null ? "" : typeof each === "string" ? each : JSON.stringify(each));
  const long = text(value).length > LONGEST_SHOWN;
  const box = element("input", { value: long ? "" : text(value), placeholder: long ? "as in the JSON" : text(fallback), autocomplete: "off" });
  box.oninput = () => set(parsed(box.value.trim()));
  if (suggestions.length) {
    const list = element("datalist", { id: `list-${fieldCount}` }, suggestions.map((each) => element("option", { value: each })));
    beside.append(list);
    box.setAttribute("list", list.id);
  }
  return box;
}

function parsed(text) {
  try {
    return text ? JSON.parse(text) : undefined;
  } catch {
    if (text.includes(",") && !/^[[{]/.test(text)) return text.split(",").map((part) => parsed(part.trim()));
    return Number.isFinite(Number(text)) ? Number(text) : text;
  }
}

/** Put each error under the deepest field on its path. Those that have no field are returned. */
export function markErrors(form, errors) {
  form.querySelectorAll(".error").forEach((each) => each.remove());
  form.querySelectorAll("[aria-invalid]").forEach((each) => each.removeAttribute("aria-invalid"));
  const fields = [...form.querySelectorAll("[data-pointer]")];
  return errors.filter(({ pointer, detail }) => {
    const found = fields.findLast((each) => `${pointer}/`.startsWith(`${each.dataset.pointer}/`));
    if (!found) return true;
    const control = found.children[1], message = element("p", { className: "error", role: "alert" }, detail);
    control.setAttribute("aria-invalid", "true");
    control.after(message);
    for (let fold = found.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
    message.scrollIntoView({ block: "center" });
    return false;
  });
}
