// Calls to the service.
import { $ } from "./dom.js";

export class Problem extends Error {
  constructor({ detail, errors }) {
    super(detail);
    this.errors = errors ?? [];
  }
}

export const hasKey = () => "key" in sessionStorage;
let asking;

function askForKey() {
  return (asking ??= new Promise((resolve) => {
    $("key-dialog").onclose = () => {
      sessionStorage.key = encodeURI($("key").value) === $("key").value ? $("key").value : "";
      $("key").value = "";
      asking = undefined;
      resolve();
    };
    $("key-dialog").showModal();
  }));
}

async function send(path, { wait, ...options } = {}) {
  const key = sessionStorage.key;
  const headers = { ...(key && { Authorization: `Bearer ${key}` }), ...(wait && { Prefer: `wait=${wait}` }) };
  const reply = await fetch(`/v1/${path}`, { ...options, headers }).catch(() => {
    throw new Problem({ detail: "The service cannot be reached. Is it still running?" });
  });
  if (reply.status === 401) {
    if (sessionStorage.key === key) await askForKey();
    return send(path, { wait, ...options });
  }
  if (!reply.ok) throw new Problem(await reply.json());
  return reply;
}

export const call = async (path, options) => (await send(path, options)).json();
export const remove = (path) => send(path, { method: "DELETE", keepalive: true });

// A result can be huge, and its summary and plots are all that the page needs.
const NO_RESULT = "fields=ids.0";
export const submit = (spec, wait = 0.3) => call(`jobs?${NO_RESULT}`, { method: "POST", body: JSON.stringify(spec), wait });
export const job = (id, wait) => call(`jobs/${id}?${NO_RESULT}`, { wait });
export const isOpen = ({ status }) => status === "queued" || status === "running";

/** A plain link could not send the key. */
export async function download(path, name) {
  const href = URL.createObjectURL(await (await send(path)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
