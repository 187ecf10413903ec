// Reading the JSON Schema of a spec.

export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** The forms that a value may take, with references followed and null left out. */
export function forms(schema, definitions) {
  if (schema.$ref) return forms(definitions[schema.$ref.split("/").pop()], definitions);
  const options = schema.anyOf ?? schema.oneOf;
  if (options) return options.flatMap((option) => forms(option, definitions));
  return schema.type === "null" ? [] : [schema];
}

/** "curves", "labels", "numbers" or "model", if the field takes an input that can be picked from a list. */
export function inputKind(options) {
  const has = (title) => options.some((option) => option.title === title);
  if (has("DatasetCurves")) return "curves";
  if (has("DatasetAnswers")) return "table";
  if (has("ModelReference")) return "model";
  if (has("JobScalars")) return has("NamedLabels") ? "labels" : "numbers";
}

export const literals = (options) => options.flatMap((option) => option.enum ?? ("const" in option ? [option.const] : []));

/** The form that `value` has. */
export function formOf(value, options) {
  if (!isObject(value)) return options.find((option) => "const" in option && option.const === value);
  const fits = ({ properties }) =>
    properties && Object.keys(value).every((name) => Object.hasOwn(properties, name)) &&
    (properties.type?.const ?? value.type) === value.type;
  return options.find(fits) ?? options.find((option) => isObject(option.additionalProperties));
}

/** A first value of a form: its required fields, with `suggest` giving the inputs. */
export function starter(form, definitions, suggest) {
  if (!form.properties) return form.type === "object" ? {} : (form.const ?? form.enum?.[0]);
  const value = {};
  for (const [name, schema] of Object.entries(form.properties)) {
    if (!form.required?.includes(name) && name !== "data" && name !== "covariate") continue;
    const options = forms(schema, definitions);
    const kind = inputKind(options);
    value[name] = kind ? suggest(kind) : starter(options[0], definitions, suggest);
    if (value[name] === undefined) delete value[name];
  }
  return value;
}
