// The tick boxes of a preview, the count in the menu, and an inbox that stays current without moving its cards.

import { ask, html, inView, pause, root } from "./http.js";
import { morph } from "./morph.js";
import { all, changed, on, stored, trouble, watch } from "./page.js";

const LOOK = 5000;
const inbox = () => document.querySelector("[data-inbox]");
const boxes = (form) => all("tbody [type=checkbox]", form);

const keptAs = (form) => `${form.getAttribute("id")} ticks`;

// A reload must not tick again what was left out.
function count(form) {
  const kept = JSON.parse(stored(keptAs(form)) ?? "null");
  if (kept) for (const box of boxes(form)) box.checked = kept.includes(box.value);
  const [ticked, total] = [boxes(form).filter((box) => box.checked).length, boxes(form).length];
  Object.assign(form.querySelector("[data-all]"), { checked: ticked === total, indeterminate: ticked > 0 && ticked < total });
  const button = document.getElementById(`${form.getAttribute("id")}-send`);
  button.textContent = `Approve ${ticked} of ${total} ${total === 1 ? "call" : "calls"}`;
  button.disabled = !ticked;
}

async function showCount() {
  const badge = document.getElementById("waiting");
  if (!badge) return;
  const { label } = await ask("GET", `${root}/parts/waiting`);
  for (const each of all("[data-waiting]")) each.textContent = label;
}

// New cards go at the end, and one that is settled stays in its place, so that nobody approves the wrong one.
async function look() {
  const ids = Object.fromEntries(all(".card[data-pending]", inbox()).map((card) => [card.id, Number(card.dataset.pending)]));
  const fresh = await html("POST", inbox().dataset.inbox, { json: { ids } });
  for (const card of [...fresh.body.children]) {
    const old = document.getElementById(card.id);
    if (old) morph(old, card);
    else inbox().append(card);
  }
  changed();
}

on("change", "form[data-preview]", (form, { target }) => {
  if (target.matches("[data-all]")) for (const box of boxes(form)) box.checked = target.checked;
  stored(keptAs(form), JSON.stringify(boxes(form).filter((box) => box.checked).map((box) => box.value)));
  count(form);
});

on("settled", ".card", (card, event) => {
  if (!inbox()) return;
  event.preventDefault();
  look().then(() => card.focus({ preventScroll: true }), trouble);
});

const countAll = () => all("form[data-preview]").forEach(count);
watch(countAll);
addEventListener("pageshow", countAll);

let pending = null;
watch(() => {
  const now = all(".card[data-pending]").map((card) => `${card.id} ${card.dataset.pending}`).join();
  if (pending !== (pending = now)) showCount().catch(() => {});
});

(async () => {
  // For anybody but an approver, the server has to search for theirs.
  while (inbox() || document.querySelector("#waiting[data-often]")) {
    await pause(inbox() ? LOOK : 4 * LOOK);
    await inView();
    await Promise.all([showCount(), inbox() && look()]).then(() => trouble(null), trouble);
  }
})();
