// The server's REST API.

/** `status` is 0 where there was no reply. */
export class Problem extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }

  get passes() {
    return !this.status || this.status === 429 || this.status >= 500;
  }
}

/** As in path`/runs/${id}`. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** The server's address, from what a person has typed. */
export function addressOf(typed) {
  const isHere = (host) => /^(localhost|127\.0\.0\.1)([:/]|$)/.test(host);
  const whole = typed.includes("://") ? typed : `${isHere(typed) ? "http" : "https"}://${typed}`;
  const url = URL.canParse(whole) && new URL(whole);
  if (!url || !/^https?:$/.test(url.protocol)) throw new Problem("That is no address of a server. Write it as https://stepwell.example.com.");
  if (url.protocol === "http:" && !isHere(url.hostname)) {
    throw new Problem("Your key and your pages would travel unencrypted. Use https, or a server on localhost.");
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

export class Api {
  constructor({ url, token }) {
    Object.assign(this, { url, token });
  }

  async get(where) {
    return json(await this.fetch(where));
  }

  async post(where, body = {}, headers = {}) {
    return json(await this.fetch(where, { method: "POST", body: JSON.stringify(body) }, { "Content-Type": "application/json", ...headers }));
  }

  async all(where) {
    const items = [];
    for (let cursor = ""; cursor !== null; ) {
      const page = await this.get(`${where}${where.includes("?") ? "&" : "?"}${cursor && path`cursor=${cursor}`}`);
      items.push(...page.items);
      cursor = page.next_cursor;
    }
    return items;
  }

  /** A run's events past `after`, until the server ends the stream. */
  async *events(runId, after, signal) {
    const reply = await this.fetch(path`/runs/${runId}/events?after=${after}`, { signal });
    let rest = "";
    for await (const text of reply.body.pipeThrough(new TextDecoderStream())) {
      const lines = (rest + text).split("\n");
      rest = lines.pop();
      for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
    }
  }

  async fetch(where, options = {}, more = {}) {
    const headers = { Authorization: `Bearer ${this.token}`, ...more };
    const reply = await fetch(`${this.url}/v1${where}`, { ...options, headers, credentials: "omit", redirect: "error" }).catch(() => {
      throw new Problem(`${this.url} cannot be reached. Check the address, and that the server is up.`);
    });
    if (reply.ok) return reply;
    const detail = (await reply.json().catch(() => null))?.detail;
    throw new Problem(typeof detail === "string" ? detail : `The server answered ${reply.status}. Check the address.`, reply.status);
  }
}

function json(reply) {
  return reply.json().catch(() => {
    throw new Problem("What answers there is not Stepwell. Check the address.");
  });
}
