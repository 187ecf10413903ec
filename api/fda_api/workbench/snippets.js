// A spec as a command or a program. The key stays in the environment.
import { isObject } from "./schema.js";
import { hasKey } from "./service.js";

const quoted = (text) => `'${text.replaceAll("'", String.raw`'\''`)}'`;

export function asCurl(spec) {
  const key = hasKey() ? ' -H "Authorization: Bearer $FDA_API_KEY"' : "";
  const headers = `-H 'Content-Type: application/json' -H 'Prefer: wait=60'${key}`;
  return `curl -s ${quoted(`${location.origin}/v1/jobs`)} ${headers} -d ${quoted(JSON.stringify(spec, null, 2))}\n`;
}

function literal(value) {
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (isObject(value)) return `{${Object.entries(value).map((pair) => pair.map(literal).join(": ")).join(", ")}}`;
  return value === null ? "None" : value === true ? "True" : value === false ? "False" : JSON.stringify(value);
}

export function asPython(spec) {
  const fields = Object.entries(spec).map((pair) => `    ${pair.map(literal).join(": ")},\n`).join("");
  return `from fda_client import Client\n\nfda = Client(${literal(location.origin)})\nresult = fda.run({\n${fields}})\nprint(result)\n`;
}
