// Sends a form that has `data-send="METHOD URL"`. If that fails, the form says why and stays as it is.
//
//   data-then      where to go afterwards; by default the page is brought up to date
//   data-done      what to say
//   data-confirm   what to ask first
//   data-revision  sent as If-Match
//   data-text      the one field that is the body, as it stands

import { address, bodyOf, isDirty } from "./fields.js";
import { ask, encode, newKey } from "./http.js";
import { edited } from "./morph.js";
import { all, changed, complain, on, refresh, stored, toast, watch } from "./page.js";

const tries = new WeakMap();
const busy = new WeakSet();

// The same request keeps its key until it has succeeded, so that sending it again starts no second run.
export function keyFor(form, json) {
  const text = encode(json);
  if (tries.get(form)?.text !== text) tries.set(form, { text, key: newKey() });
  return { "Idempotency-Key": tries.get(form).key };
}

// One thing at a time for each form, with its faults shown there. Says whether it worked.
export async function attempt(form, work) {
  if (busy.has(form)) return false;
  busy.add(form);
  form.setAttribute("aria-busy", "true");
  complain(form, null);
  try {
    await work();
    tries.delete(form);
    return true;
  } catch (fault) {
    for (const list of all("select[data-submit]", form)) list.form.reset();
    if (fault.status === 412 && "revision" in form.dataset) await catchUp(form, fault);
    complain(form, fault);
    return false;
  } finally {
    busy.delete(form);
    form.removeAttribute("aria-busy");
  }
}

async function catchUp(form, fault) {
  edited.delete(form);
  await refresh().catch(() => {});
  edited.add(form);
  fault.message = "Somebody has changed this meanwhile. What you typed is still here: send it again to put it over theirs.";
}

export async function confirmed(question, action = "Go on") {
  const dialog = document.getElementById("confirm");
  dialog.querySelector("p").textContent = question;
  dialog.querySelector("[value=yes]").textContent = action;
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return dialog.returnValue === "yes";
}

// After a change: the page as it now is, and the form as new.
export async function settle(form) {
  const isInChat = form.closest(".talk") && !matchMedia("(pointer: coarse)").matches;
  edited.delete(form);
  form.closest("dialog")?.close();
  for (const field of all("[data-remember]", form)) stored(field.dataset.remember, "");
  if (form.dataset.done) toast(form.dataset.done);
  // An event, so that a page which orders its own contents can decline.
  if (form.dispatchEvent(new Event("settled", { bubbles: true, cancelable: true }))) {
    await refresh().catch((fault) => toast(`That is done, but this page is out of date. ${fault.message}`, "bad"));
  }
  if (!form.querySelector("[data-submit]")) HTMLFormElement.prototype.reset.call(form);
  showWhatApplies();
  if (isInChat) document.querySelector(".composer textarea")?.focus();
  if (document.activeElement === document.body) document.querySelector("main").focus({ preventScroll: true });
}

async function submit(form, submitter) {
  const { send, text, revision, then } = form.dataset;
  const [method, template] = send.split(" ");
  const headers = revision ? { "If-Match": `"${revision}"` } : {};
  const json = text ? undefined : bodyOf(form, submitter);
  const request = text
    ? { body: form.elements[text].value, headers: { ...headers, "Content-Type": "application/yaml" } }
    : { json: method === "DELETE" ? undefined : json, headers: { ...headers, ...keyFor(form, json) } };
  const reply = await ask(method, address(template, (name) => form.elements[name].value.trim()), request);
  if (then) {
    edited.delete(form);
    return location.assign(address(then, (name) => reply[name]));
  }
  await settle(form);
  if (reply.warning) toast(reply.warning, "warn");
  if (form.dataset.shows) reveal(document.getElementById(form.dataset.shows), reply);
}

// Each `data-fill` in it has that field of the reply, until it is closed.
function reveal(dialog, reply) {
  const fill = (values) => {
    for (const each of all("[data-fill]", dialog)) {
      each[{ INPUT: "value", TIME: "dateTime" }[each.tagName] ?? "textContent"] = values[each.dataset.fill] ?? "";
    }
  };
  fill(reply);
  changed();
  dialog.showModal();
  dialog.querySelector("input")?.select();
  dialog.addEventListener("close", () => fill({}), { once: true });
}

// A fieldset with `data-when="kind=a b"` counts only while its form's `kind` is one of those.
function showWhatApplies() {
  for (const part of all("fieldset[data-when]")) {
    const [name, values] = part.dataset.when.split("=");
    part.hidden = part.disabled = !values.split(" ").includes(part.form.elements[name].value);
  }
}

on("submit", "form[data-send]", async (form, event) => {
  event.preventDefault();
  const { submitter } = event;
  const question = submitter?.dataset.confirm ?? form.dataset.confirm;
  if (!question || (await confirmed(question, submitter?.textContent.trim() || undefined))) {
    attempt(form, () => submit(form, submitter));
  }
});

// What has moved under the pointer between the clicks of a double click was not meant.
on("click", "button", (button, event) => event.detail > 1 && button.form?.dataset.send && event.preventDefault());
on("input", "form", (form) => edited.add(form));
on("change", "form", showWhatApplies);

// Arrow keys change a list at each step, and only the one that they stop at is meant.
let byKeys = false;
const soon = new WeakMap();
on("keydown", "select", () => (byKeys = true));
on("pointerdown", "select", () => (byKeys = false));
on("change", "select[data-submit]", function send(field) {
  clearTimeout(soon.get(field));
  soon.set(field, setTimeout(() => (busy.has(field.form) ? send(field) : field.form.requestSubmit()), byKeys ? 900 : 0));
});

on("input", "[data-remember]", (field) => stored(field.dataset.remember, field.value));
on("keydown", "textarea", (field, event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) field.form?.requestSubmit();
});

addEventListener("beforeunload", (event) => {
  const unsaved = all("form[data-guard]").filter((form) => edited.has(form));
  if (unsaved.some((form) => all("input, select, textarea", form).some(isDirty))) event.preventDefault();
});

watch(() => {
  showWhatApplies();
  for (const field of all("[data-remember]")) field.value ||= stored(field.dataset.remember) ?? "";
});
