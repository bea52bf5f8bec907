// An agent's `allow` list, as patterns over URLs. Chrome's rules and our own checks use the same ones.

const SCHEME = "^(?:http|ws)s?://";
const PORT = "(?::[0-9]+)?/";
const ENTRY = /^(\*|(?:\*\.)?[a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::([0-9]+))?$/;

/** What `*` leaves out, as far as an address shows it: a browser cannot be asked where a name leads. */
export const PRIVATE = [
  "(?:0|10|127)\\.[0-9.]+",
  "(?:169\\.254|192\\.168)\\.[0-9.]+",
  "172\\.(?:1[6-9]|2[0-9]|3[01])\\.[0-9.]+",
  "100\\.(?:6[4-9]|[7-9][0-9]|1[01][0-9]|12[0-7])\\.[0-9.]+",
  "\\[[:f][0-9a-f:.]*\\]",
  "[a-z0-9_-]+\\.?",
  "[a-z0-9_.-]+\\.(?:localhost|local|internal)\\.?",
].map((host) => SCHEME + host + PORT);

export class Sites {
  constructor(entries) {
    const parts = entries.map((entry) => ENTRY.exec(entry)?.slice(1)).filter(Boolean);
    this.entries = entries;
    this.named = parts.filter(([host]) => host !== "*").flatMap(patterns);
    this.anywhere = parts.filter(([host]) => host === "*").flatMap(patterns);
    this.domains = parts.filter(([host]) => host !== "*").map(([host]) => host.replace("*.", ""));
  }

  cover(address) {
    const origin = originOf(address);
    const fits = (each) => new RegExp(each).test(`${origin}/`);
    return Boolean(origin) && (this.named.some(fits) || (this.anywhere.some(fits) && !PRIVATE.some(fits)));
  }
}

/** Empty for all but a web page. */
export function originOf(address) {
  return /^https?:/i.test(address) && URL.canParse(address) ? new URL(address).origin : "";
}

function patterns([host, port]) {
  const name = host === "*" ? "[a-z0-9_.:\\[\\]-]+" : host.replace(/[.[\]]/g, "\\$&").replace("*", "[a-z0-9_.-]+");
  if (!port) return [SCHEME + name + PORT];
  const usual = { 80: "^(?:http|ws)://", 443: "^(?:http|ws)s://" }[port];
  const bare = host === "*" ? "(?:[a-z0-9_.-]+|\\[[0-9a-f:.]+\\])" : name;
  return [`${SCHEME}${name}:${port}/`, ...(usual ? [`${usual}${bare}/`] : [])];
}
