// The workbench: it holds the spec, and ties the data, the form and the outcome together.
import { $, menu, offer, say } from "./dom.js";
import { buildForm, markErrors } from "./form.js";
import { showJob } from "./outcome.js";
import { isObject, starter } from "./schema.js";
import * as service from "./service.js";
import { asCurl, asPython } from "./snippets.js";
import { addJob, choose, hasSource, inputs, loadSources, suggestion, upload } from "./sources.js";

const PENALTIES = ["component_penalty", "discriminant_penalty", "weight_penalty", "mean_penalty", "penalty"];
let methods, spec;

const methodOf = ({ method }) => methods.find(({ name }) => name === method) ?? methods[0];

function startingSpec({ schema, example }) {
  if (!hasSource()) return structuredClone(example);
  const begun = starter(schema, schema.$defs, suggestion), covariate = suggestion("labels");
  if (begun.terms && covariate) {
    const type = inputs("numbers").some(([, each]) => each.column === covariate.column) ? "scalar" : "factor";
    Object.assign(begun, { terms: { [covariate.column ?? covariate.field]: { type, covariate } }, permutation_test: {} });
  }
  return begun;
}

function edit(next) {
  spec = next;
  const method = methodOf(spec), asJson = $("as-json").checked;
  const choices = methods.map((each) => [`${each.name}: ${each.summary}`, each]);
  offer($("method"), choices, methods.indexOf(method), (chosen) => edit(startingSpec(chosen)));
  $("about").textContent = method.summary;
  $("json").value = asJson ? JSON.stringify(spec, null, 2) : "";
  $("options").replaceChildren(...(asJson ? [] : buildForm(method.schema, spec, inputs)));
  $("json").hidden = !asJson;
  say($("refusal"));
}

/** The spec as it now stands. If the JSON is broken, this says so and gives nothing. */
function currentSpec() {
  if ($("json").hidden) return spec;
  try {
    const typed = JSON.parse($("json").value);
    if (isObject(typed)) return (spec = typed);
    say($("refusal"), "A spec is a JSON object.");
  } catch (error) {
    say($("refusal"), `This is not valid JSON: ${error.message}`);
  }
}

function refuse({ message, detail = message, errors = [] }) {
  const left = markErrors($("options"), errors);
  say($("refusal"), left.length || !errors.length ? detail : "See the marked field.");
}

/** The number that a slider should move, if the job has one, and the spec for any value of it. */
function tuningOf(ran, { numbers }) {
  const { properties } = methodOf(ran).schema, field = PENALTIES.find((name) => name in properties);
  const changed = (change) => {
    edit({ ...structuredClone(ran), ...change });
    return spec;
  };
  if (numbers.lambda > 0 && field) {
    const kept = ran[field] ?? (field === "penalty" && ran.derivative ? { operator: ran.derivative + 2 } : {});
    if (numbers.local) kept.local = true;
    return { name: "λ", value: numbers.lambda, specFor: (lambda) => changed({ [field]: { ...kept, lambda } }) };
  }
  if (numbers.bandwidth > 0 && "bandwidth" in properties) {
    const whole = ran.estimator === "knn";
    return { name: "bandwidth", value: numbers.bandwidth, specFor: (value) => changed({ bandwidth: whole ? Math.round(value) : value }) };
  }
}

async function follow(job, ran) {
  let source;
  await showJob(job, {
    ended(ended, summary) {
      listJobs();
      if (ended.error) markErrors($("options"), ended.error.errors ?? []);
      if (!summary) return;
      source = addJob(ended, summary);
      return tuningOf(ran, summary);
    },
    feed: (field) => choose(source, field),
  });
}

async function run(event) {
  event.preventDefault();
  if (!currentSpec()) return;
  const ran = structuredClone(spec);
  say($("trouble"));
  $("run").disabled = true;
  const job = await service.submit(ran).catch(refuse).finally(() => ($("run").disabled = false));
  if (!job) return;
  refuse({ detail: "" });
  history.pushState(null, "", `#${job.id}`);
  await follow(job, ran);
}

async function openLink() {
  const [, id] = location.hash.match(/^#(job_\w+)$/) ?? [];
  if (!id) return;
  const [job, ran] = await Promise.all([service.job(id), service.call(`jobs/${id}/spec`)]);
  edit(structuredClone(ran));
  await follow(job, ran);
}

async function listJobs() {
  const { items } = await service.call("jobs?limit=30");
  const text = (job) => `${job.method}, ${job.status}, ${new Date(job.created_at).toLocaleString()}`;
  menu("Past jobs", items.map((job) => [text(job), job.id]), (id) => (location.hash = id), $("history"));
}

function copier(button, write) {
  const text = button.textContent;
  button.onclick = async () => {
    if (!currentSpec()) return;
    // Browsers offer the clipboard only over HTTPS and on loopback.
    if (!navigator.clipboard) return prompt("Copy this:", write(spec).replace(/\n +/g, " "));
    await navigator.clipboard.writeText(write(spec));
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = text), 1200);
  };
}

addEventListener("unhandledrejection", ({ reason }) => say($("trouble"), reason.message));
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", async (event) => {
  const [file] = event.dataTransfer.files;
  document.body.classList.remove("dragging");
  if (!file) return;
  event.preventDefault();
  await ready;
  await upload(file);
});
$("file").onchange = async () => {
  await ready;
  if ($("file").files[0]) await upload($("file").files[0]);
  $("file").value = "";
};
$("as-json").onchange = () => (currentSpec() ? edit(spec) : ($("as-json").checked = true));
$("setup").onsubmit = run;
copier($("copy-curl"), asCurl);
copier($("copy-python"), asPython);

const ready = (async () => {
  methods = (await service.call("methods")).items;
  await loadSources(() => edit(startingSpec(methodOf(spec))));
  edit(startingSpec(methods[0]));
})();
await ready;
addEventListener("hashchange", openLink);
await Promise.all([listJobs(), openLink()]);
