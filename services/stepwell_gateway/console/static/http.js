// Requests to the console's own server. Every failure is a Problem, in words that can be shown.

const page = document.documentElement.dataset;
export const root = page.root;

export class Problem extends Error {
  constructor(message, code, status = 0) {
    super(message);
    Object.assign(this, { code, status });
  }
}

const away = () => new Problem("The server cannot be reached. Check your connection, and try again.", "unreachable");
const usual = () => ({ Accept: "application/problem+json, text/html", "Stepwell-Csrf": page.proof });

function problem(status, text) {
  try {
    const { detail, code } = JSON.parse(text);
    if (typeof detail === "string") return new Problem(detail, code, status);
  } catch {}
  return new Problem(`The server answered with the status ${status}. Try again in a moment.`, "bad_reply", status);
}

// Text that is JSON already. Parsing it here would round a long number.
export class Raw {
  constructor(text) {
    JSON.parse(text);
    this.text = text;
  }
}

export function encode(value) {
  if (value instanceof Raw) return value.text;
  if (Array.isArray(value)) return `[${value.map(encode)}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, each]) => `${JSON.stringify(key)}:${encode(each)}`)}}`;
}

export async function send(method, url, { json, body, headers, signal } = {}, again = true) {
  const typed = json === undefined ? {} : { "Content-Type": "application/json" };
  const options = { method, signal, body: json === undefined ? body : encode(json) };
  const reply = await fetch(url, { ...options, headers: { ...usual(), ...typed, ...headers } }).catch(() => {
    throw away();
  });
  if (reply.ok) return reply;
  const fault = problem(reply.status, await reply.text().catch(() => ""));
  if (again && fault.code === "csrf" && (await rejoined())) return send(method, url, { json, body, headers, signal }, false);
  throw fault;
}

export const ask = async (...request) => (await send(...request)).json();

export async function html(...request) {
  const text = await (await send(...request)).text().catch(() => {
    throw away();
  });
  return new DOMParser().parseFromString(text, "text/html");
}

// After signing in again in another tab, this page goes on with what was typed, if it is still the same person's.
async function rejoined() {
  const now = (await html("GET", `${root}/approvals?mine=true`)).documentElement.dataset;
  if (now.who !== page.who || now.proof === page.proof) return false;
  page.proof = now.proof;
  return true;
}

// Not by `fetch`, which tells nothing of its progress.
export function upload(method, url, file, onProgress, headers = {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    const all = { ...usual(), "Content-Type": "application/octet-stream", ...headers };
    for (const [name, value] of Object.entries(all)) request.setRequestHeader(name, value);
    request.upload.onprogress = (event) => onProgress(event.loaded / (event.total || 1));
    request.onerror = () => reject(new Problem(`${away().message} A file may also be over its limit.`, "unreachable"));
    request.onload = () => (request.status < 400 ? resolve() : reject(problem(request.status, request.responseText)));
    request.send(file);
  });
}

export function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.indexOf(",") + 1));
    reader.onerror = () => reject(new Problem(`${file.name} cannot be read. Choose it again.`, "unreadable"));
    reader.readAsDataURL(file);
  });
}

// `crypto.randomUUID` is missing on a plain http address.
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export async function inView() {
  while (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
}
