// What every page has: dialogs, times, the theme, and keys.

import "./login.js";
import "./approvals.js";
import "./chat.js";
import "./live.js";
import "./parts.js";
import "./screens.js";
import { all, complain, on, refresh, toast, watch } from "./page.js";

const UNITS = [[86400, "d"], [3600, "h"], [60, "min"]];
const WEEK = 7 * 86400;
const deadlines = new WeakMap();

function span(seconds) {
  const unit = UNITS.find(([length]) => seconds >= length);
  return unit && `${Math.floor(seconds / unit[0])} ${unit[1]}`;
}

// With two minutes to decide in, this machine's clock cannot be relied on. The server has said how long is left.
function secondsTo(time) {
  const { exactly } = time.dataset;
  if (exactly === undefined) return (new Date(time.dateTime) - Date.now()) / 1000;
  const said = `${time.dateTime} ${exactly}`;
  if (deadlines.get(time)?.said !== said) deadlines.set(time, { said, at: Date.now() + exactly * 1000 });
  return (deadlines.get(time).at - Date.now()) / 1000;
}

function showTimes(which = "time[datetime]") {
  for (const time of all(which).filter((each) => each.dateTime)) {
    const then = new Date(time.dateTime);
    const ahead = secondsTo(time);
    const clock = "exactly" in time.dataset && ahead > 0 && `${Math.floor(ahead / 60)}:${`${Math.floor(ahead % 60)}`.padStart(2, 0)} left`;
    const isFar = Math.abs(ahead) >= WEEK && then.toLocaleDateString(undefined, { dateStyle: "medium" });
    const left = span(ahead) ? `${span(ahead)} left` : ahead > 0 ? `${Math.ceil(ahead)} s left` : "expired";
    const when = isFar || (span(ahead) ? `in ${span(ahead)}` : span(-ahead) ? `${span(-ahead)} ago` : "now");
    const text = "left" in time.dataset ? clock || left : when;
    if ("exactly" in time.dataset) time.classList.toggle("soon", ahead < 30);
    if (time.textContent !== text) time.textContent = text;
    if (!time.title || "fill" in time.dataset) time.title = then.toLocaleString();
  }
}

on("click", "[data-open]", (button) => document.getElementById(button.dataset.open).showModal());
on("click", "[data-close]", (button) => button.closest("dialog").close());

on("click", "[data-copy]", async (button) => {
  const source = document.getElementById(button.dataset.copy);
  try {
    await navigator.clipboard.writeText(source.value ?? source.innerText);
    toast("Copied");
  } catch {
    toast("This browser does not let the page copy. Select the text instead.", "bad");
  }
});

on("click", "#theme", () => {
  const page = document.documentElement.dataset;
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (page.theme || usual) === "dark" ? "light" : "dark";
  // Choosing the system's own goes back to following that.
  page.theme = wanted === usual ? "" : wanted;
  document.cookie = `stepwell_theme=${page.theme}; path=/; max-age=31536000; samesite=lax`;
});

// A step of a run opens in place.
on("click", "a[data-step]", async (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.replaceState(null, "", link.href);
  await refresh().catch((fault) => complain(null, fault));
  document.querySelector(".step.open > a")?.focus({ preventScroll: true });
  document.querySelector(".step.open")?.scrollIntoView({ block: "nearest" });
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select, dialog")) return;
  const target = event.key.length === 1 && all("[data-key]").find((each) => each.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  if (target.matches("input, textarea")) target.focus();
  else target.click();
});

watch(showTimes);
setInterval(showTimes, 5000);
setInterval(showTimes, 250, "time[data-exactly]");
document.querySelector(".step.open")?.scrollIntoView({ block: "nearest" });
