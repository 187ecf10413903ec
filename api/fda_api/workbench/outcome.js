// A job as it runs, and then its numbers and plots.
import { $, button, element, menu, number, say, words } from "./dom.js";
import * as service from "./service.js";

const MOST_NUMBERS = 8;
const HEADLINES = [/p_value$/, /outliers|error|median|correlation|r_squared|explained|silhouette/, /statistic|lambda|bandwidth/, /./];
const MINOR = /\.(count|alpha|folds|quantile_error)$|test\.lambda|^contrasts|^probabilities|^family|^detector|^estimator/;
let vega, shown;

/**
 * Follow a job until it ends or another is shown.
 * `hooks.ended(job, summary)` may give a slider; `hooks.feed(field)` starts a job from a part of the result.
 */
export async function showJob(job, hooks) {
  const own = (shown = Symbol());
  while (service.isOpen(job)) {
    showProgress(job);
    job = await service.job(job.id, 0.3);
    if (shown !== own) return;
  }
  const summary = job.status === "succeeded" ? await service.call(`jobs/${job.id}/summary`) : undefined;
  if (shown !== own) return;
  const tuning = hooks.ended(job, summary), head = heading(job);
  const notes = element("div"), numbers = element("dl"), plots = element("div", { className: "plots" });
  $("outcome").className = "";
  $("outcome").replaceChildren(head, notes, numbers, plots);
  if (job.error) notes.append(element("p", { className: "error", role: "alert" }, job.error.detail));
  if (!summary) return;

  const draw = (drawn, found) => {
    notes.replaceChildren(...drawn.warnings.map((text) => element("p", { className: "warning" }, text)));
    numbers.replaceChildren(...keyNumbers(found.numbers));
    return drawPlots(drawn.id, plots);
  };
  head.append(actions(job, summary, hooks));
  await draw(job, summary);
  if (tuning) plots.before(slider(tuning, draw, () => shown === own));
}

function heading(job) {
  const time = service.isOpen(job) ? "" : ` · ${number(job.compute_seconds)} s · seed ${job.seed}`;
  return element("div", { className: "row" },
    element("h1", {}, job.method),
    element("span", { className: `status ${job.status}` }, job.status),
    element("small", {}, element("a", { href: `#${job.id}` }, "link"), time));
}

function showProgress(job) {
  const { done, total } = job.progress;
  // Rebuilding the row at each poll would swallow a click on Cancel.
  if ($("outcome").firstElementChild.dataset.state !== job.id + job.status) {
    const row = heading(job);
    row.dataset.state = job.id + job.status;
    row.append(element("progress"), element("output"), button("Cancel", () => service.call(`jobs/${job.id}/cancel`, { method: "POST" })));
    $("outcome").replaceChildren(row);
  }
  if (!done) return;
  Object.assign($("outcome").querySelector("progress"), { max: total, value: done });
  $("outcome").querySelector("output").value = `${number(done)} of ${number(total)}`;
}

function keyNumbers(numbers) {
  const rank = ([path]) => HEADLINES.findIndex((pattern) => pattern.test(path));
  const telling = Object.entries(numbers).filter(([path]) => !MINOR.test(path)).sort((first, second) => rank(first) - rank(second));
  return telling.slice(0, MOST_NUMBERS).map(([path, value]) =>
    element("div", {}, element("dt", {}, words(path.replace(/^terms\./, "")).replaceAll(".", " · ")), element("dd", {}, number(value))));
}

function actions(job, { curves, lists }, hooks) {
  const files = [["everything (JSON)", ""], ...[...curves, ...lists].map((path) => [`${path} (CSV)`, path])];
  const save = (path) => path
    ? service.download(`jobs/${job.id}/result/${encodeURIComponent(path)}?format=csv`, `${path}.csv`)
    : service.download(`jobs/${job.id}/result`, `${job.method}.json`);
  return element("div", { className: "row actions" },
    curves.length > 0 && menu("Use as data", curves.map((path) => [path, path]), hooks.feed),
    menu("Download", files, save));
}

async function drawPlots(id, place) {
  vega ??= import("./vega.js");
  const { items } = await service.call(`jobs/${id}/plots`);
  const charts = await Promise.all(items.map(({ name }) => service.call(`jobs/${id}/plots/${name}`)));
  await vega;
  for (const [index, { name, title }] of items.entries()) {
    const canvas = element("div");
    const save = (format) => button(format.toUpperCase(), () => service.download(`jobs/${id}/plots/${name}.${format}`, `${name}.${format}`));
    // With `ast`, Vega interprets its expressions, and the page need not allow eval.
    const drawn = await window.vegaEmbed(canvas, charts[index], { renderer: "svg", actions: false, ast: true });
    const figure = element("figure", { ariaLabel: title, finalize: drawn.finalize }, canvas, element("figcaption", {}, save("svg"), save("png")));
    const old = place.children[index];
    old?.finalize();
    old ? old.replaceWith(figure) : place.append(figure);
  }
  while (place.children.length > items.length) place.lastElementChild.remove();
}

/** Each position is a job of its own, deleted once it is drawn. One runs at a time, for the latest position. */
function slider({ name, value, specFor }, draw, isShown) {
  const middle = Math.log10(value), reach = name === "λ" ? 6 : 1;
  const range = element("input", { type: "range", id: "tuning", min: middle - reach, max: middle + reach, step: reach / 60, value: middle });
  const output = element("output", {}, number(value)), note = element("small", {}, "Drag to try other values.");
  const fault = element("p", { className: "error", role: "alert", hidden: true });
  const wanted = () => Number((10 ** range.valueAsNumber).toPrecision(3));
  let tried = value, busy = false;

  async function preview(spec) {
    let job = await service.submit({ ...spec, retention_seconds: 600, webhook: null }, 1);
    try {
      while (service.isOpen(job) && isShown()) job = await service.job(job.id, 1);
      if (job.error) throw new service.Problem(job.error);
      if (!isShown() || job.status !== "succeeded") return;
      $("outcome").className = "previewing";
      note.textContent = "A preview. Run keeps it.";
      await draw(job, await service.call(`jobs/${job.id}/summary`));
    } finally {
      await service.remove(`jobs/${job.id}`);
    }
  }

  range.oninput = async () => {
    output.value = number(wanted());
    while (!busy && tried !== wanted() && isShown()) {
      busy = true;
      await preview(specFor((tried = wanted()))).then(() => say(fault), (error) => say(fault, error.message));
      busy = false;
    }
  };
  return element("div", { className: "row slider" }, element("label", { htmlFor: "tuning" }, name), range, output, note, fault);
}
