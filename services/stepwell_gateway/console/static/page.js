// The page as a whole: bringing it up to date, and telling its reader things.

import { html, root } from "./http.js";
import { morph } from "./morph.js";

const watchers = [];
let latest = 0;

export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// `watcher` is called now, and whenever there is something new on the page.
export function watch(watcher) {
  watchers.push(watcher);
  watcher();
}

export const changed = () => watchers.forEach((watcher) => watcher());

export function on(type, selector, act, capture = false) {
  const listener = (event) => {
    const found = event.target.closest?.(selector);
    if (found) act(found, event);
  };
  document.addEventListener(type, listener, capture);
}

export async function refresh() {
  const mine = ++latest;
  const fresh = await html("GET", location.href);
  if (mine !== latest) return;
  document.title = fresh.title;
  morph(document.querySelector("main"), fresh.querySelector("main"));
  changed();
}

export function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

export function toast(text, tone = "") {
  const note = element("p", `toast ${tone}`, text);
  document.getElementById("toasts").replaceChildren(note);
  setTimeout(() => note.remove(), tone ? 12000 : 4000);
}

export function announce(text) {
  document.getElementById("spoken").textContent = text;
}

// Our own messages set names between backticks.
function explain(place, fault) {
  const parts = (fault?.message ?? "").split(/`([^`\n]+)`/).filter((part, at, parts) => parts.length > 1 || part);
  place.replaceChildren(...parts.map((part, at) => (at % 2 ? element("code", "", part) : part)));
  if (fault?.status === 401 && document.documentElement.dataset.who) {
    place.append(" ", Object.assign(element("a", "", "Sign in in another tab"), { href: `${root}/login`, target: "_blank" }));
  }
}

// In the place that `within` has for it, or else as a toast. With no `fault`, it clears that place.
export function complain(within, fault) {
  const place = within?.querySelector(".fault");
  if (!place) return fault && toast(fault.message, "bad");
  explain(place, fault);
  if (fault) place.scrollIntoView({ block: "nearest" });
}

// Of what goes on in the background, and is tried again by itself.
export function trouble(fault) {
  const place = document.getElementById("offline");
  const said = fault && (fault.status >= 400 && fault.status < 500 ? fault : { message: "The connection is lost. Trying again…" });
  if (place.hidden || !fault || place.dataset.said !== said.message) explain(place, said);
  Object.assign(place, { hidden: !fault }).dataset.said = said?.message;
}

// For this tab, and past a reload. It may be full or forbidden, and nothing depends on it.
export function stored(key, value) {
  const name = `${document.documentElement.dataset.who} ${key}`;
  try {
    if (value === undefined) return sessionStorage.getItem(name);
    sessionStorage.removeItem(name);
    if (value) sessionStorage.setItem(name, value);
  } catch {}
  return null;
}
