// Parts that come later, with `data-load="METHOD URL"`, and pages that follow long work, with `data-poll`,
// which may give the milliseconds between looks.

import { html, inView, pause } from "./http.js";
import { morphChildren } from "./morph.js";
import { all, changed, element, on, refresh, trouble, watch } from "./page.js";

const POLL = 1500;
const loaded = new WeakMap();
let polling = false;

async function load(part) {
  // It is loaded again when its `data-edition` changes.
  const wanted = `${part.dataset.load} ${part.dataset.edition}`;
  if (loaded.get(part) === wanted || part.closest("details:not([open])")) return;
  loaded.set(part, wanted);
  part.setAttribute("aria-busy", "true");
  let fresh;
  try {
    fresh = (await html(...part.dataset.load.split(" "))).body;
  } catch (fault) {
    const again = Object.assign(element("button", "", "Try again"), { type: "button" });
    again.dataset.reload = "";
    (fresh = element("div", "")).append(element("p", "notice bad", fault.message), again);
  }
  if (loaded.get(part) !== wanted) return;
  part.removeAttribute("aria-busy");
  morphChildren(part, fresh);
  changed();
}

async function poll() {
  polling = true;
  for (let asking; (asking = document.querySelector("[data-poll]")); ) {
    await pause(Number(asking.dataset.poll) || POLL);
    await inView();
    await refresh().then(() => trouble(null), trouble);
  }
  polling = false;
}

on("toggle", "details", (details) => all("[data-load]", details).forEach(load), true);
on("click", "[data-reload]", (button) => {
  for (const part of button.closest("[data-load]") ? [button.closest("[data-load]")] : all("[data-load]")) {
    loaded.delete(part);
    load(part);
  }
});

watch(() => {
  all("[data-load]").forEach(load);
  if (!polling) poll();
});
