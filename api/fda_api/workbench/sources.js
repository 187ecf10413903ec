// The datasets and earlier results that a job can read, and how a file was read.
import { $, button, element, number, offer, words } from "./dom.js";
import { call, Problem } from "./service.js";

/** Each has a `name`; `curves`, `labels`, `numbers`, `table` and `model` list its inputs as [text, value]. */
const sources = [];
let current, onchange;

function fromDataset(dataset, name = localStorage.getItem(dataset.id) ?? words(dataset.id)) {
  const columns = Object.entries(dataset.preview.columns), whole = [[name, { dataset: dataset.id }]];
  const listed = (wanted) => columns.filter(([, cells]) => cells.some((cell) => typeof cell === "string") === wanted)
    .map(([column]) => [`${column} (${name})`, { dataset: dataset.id, column }]);
  return { name, dataset, curves: dataset.domain ? whole : [], table: whole, numbers: listed(false), labels: [...listed(true), ...listed(false)] };
}

export async function loadSources(changed) {
  onchange = changed;
  const [uploads, examples] = await Promise.all([call("datasets?limit=30"), call("datasets?examples=true")]);
  sources.push(...[...uploads.items, ...examples.items].map((dataset) => fromDataset(dataset)));
  show();
}

/** Make a finished job's parts available to the next. */
export function addJob(job, summary) {
  const known = sources.find((source) => source.job === job.id), name = `${job.method} ${job.id.slice(4, 10)}`;
  if (known) return known;
  const parts = (paths) => paths.map((field) => [`${field} (${name})`, { job: job.id, field }]);
  const lists = parts(summary.lists);
  sources.unshift({ name, job: job.id, curves: parts(summary.curves), numbers: lists, labels: lists, model: [[name, { job: job.id }]] });
  show();
  return sources[0];
}

export const hasSource = () => Boolean(current);

/** The current source's come first, then those of datasets with the same first id. */
export function inputs(kind) {
  const firstId = (source) => source?.dataset?.preview.ids[0];
  const rank = (source) => (source === current ? 0 : firstId(source) && firstId(source) === firstId(current) ? 1 : 2);
  return sources.toSorted((first, second) => rank(first) - rank(second)).flatMap((source) => source[kind] ?? []);
}

/** The likeliest input, unless it plainly belongs to other data. */
export function suggestion(kind) {
  const [, value] = inputs(kind)[0] ?? [];
  const dataset = sources.find((source) => source.dataset?.id === value?.dataset)?.dataset;
  return kind === "model" || !current?.dataset || dataset?.preview.ids[0] === current.dataset.preview.ids[0] ? value : undefined;
}

export function choose(source, field) {
  current = source;
  if (field) source.curves.sort((first, second) => (second[1].field === field) - (first[1].field === field));
  show();
  onchange();
}

function show() {
  const choices = [["…or pick an example, an upload or a result"], ...sources.map((source) => [source.name, source])];
  offer($("source"), choices, sources.indexOf(current) + 1, (source) => choose(source));
  $("reading").replaceChildren(...(current?.dataset ? reading(current.dataset) : []));
}

function reading({ layout, curve_count, point_count, domain, missing_count, time, notes, preview }) {
  const shape = domain ? `${number(curve_count)} curves of ${number(point_count)} points on [${domain.join(", ")}]` : `${number(curve_count)} rows`;
  const facts = [shape, missing_count && `${number(missing_count)} missing`, time && `t in ${time.unit} from ${time.origin}`];
  const columns = Object.entries(preview.columns).slice(0, domain ? 2 : 4), shown = 5 - columns.length;
  const points = (row, part) => preview.curves[row]?.[part].slice(0, shown) ?? [];
  const shared = preview.curves.every((_, row) => String(points(row, "t")) === String(points(0, "t")));
  const line = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, number(cell))));
  const head = line("th", ["id", ...columns.map(([name]) => name), ...points(0, "t").map((t, place) => (shared ? `t = ${number(t)}` : `point ${place + 1}`))]);
  const rows = preview.ids.slice(0, 3).map((id, row) => line("td", [id, ...columns.map(([, cells]) => cells[row]), ...points(row, "values")]));
  return [
    element("p", {}, `Read as ${layout}: ${facts.filter(Boolean).join(", ")}.`),
    element("table", {}, head, rows),
    ...notes.map((note) => element("p", { className: "hint" }, note)),
  ];
}

/** A refusal names the options that would settle it, and each becomes a button or a box. */
export async function upload(file, options = {}) {
  $("reading").replaceChildren(element("p", { className: "hint" }, `Reading ${file.name}…`));
  try {
    const dataset = await call(`datasets?${new URLSearchParams(options)}`, { method: "POST", body: file });
    localStorage.setItem(dataset.id, file.name);
    sources.unshift(fromDataset(dataset));
    choose(sources[0]);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const remedies = [...error.message.matchAll(/\?(\w+)=(\w*)/g)].map(([, name, value]) => {
      const retry = (chosen) => upload(file, { ...options, [name]: chosen });
      if (value) return button(`${name}: ${value}`, () => retry(value));
      const box = element("input", { placeholder: name, ariaLabel: name, size: 8 });
      return [box, button("Use", () => retry(box.value))];
    });
    $("reading").replaceChildren(
      element("p", { className: "error", role: "alert" }, error.message),
      element("div", { className: "row" }, remedies.flat()));
  }
}
