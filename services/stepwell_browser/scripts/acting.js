// Does what no input device is needed for, and gives the service its functions.

/** The name and the base64 of a link's file, or else why there is none. */
async function fetched(key, most) {
  const link = known.get(key).element;
  const reply = await fetch(link.href, { credentials: "include" }).catch(() => null);
  if (!reply?.ok) return [reply ? `the site answered ${reply.status}` : "the page may not read it", null];
  const blob = await reply.blob();
  if (blob.size > most) return ["it is too large", null];
  const given = reply.headers.get("content-disposition")?.match(/filename\*?=(?:UTF-8'')?"?([^";]+)/i)?.[1];
  const reader = new FileReader();
  await new Promise((resolve) => Object.assign(reader, { onloadend: resolve }).readAsDataURL(blob));
  const name = given || link.download || new URL(reply.url).pathname.split("/").pop();
  return [name, reader.result.split("base64,")[1] ?? ""];
}

const fieldsOf = (form) => (form instanceof HTMLFormElement ? [...own(HTMLFormElement, "elements")(form)] : []);
const BUTTONS = "button, [role=button], input:is([type=button], [type=submit], [type=reset])";

function pressedByEnter(element) {
  const nearest = () => element.matches("input") && lineOf(element).find((each) => each.querySelector(BUTTONS));
  const form = element.form ?? element.closest("form, dialog, [role=dialog], [role=form]") ?? nearest();
  if (!form || element.matches(`a, summary, ${BUTTONS}`)) return [];
  const submit = fieldsOf(form).find((each) => each.type === "submit" || each.type === "image");
  // With no button of its own, a script decides which of those around it Enter stands for.
  return submit ? [submit] : [...form.querySelectorAll(BUTTONS)];
}

/** The names of the buttons that a key would press, besides the element that has it. They may be hidden. */
function pressed(key, enter, access) {
  const element = key ? known.get(key)?.element : focusedElement();
  const keyed = [...document.querySelectorAll("[accesskey]")].filter((it) => it.accessKey.toLowerCase() === access);
  const option = enter && element?.getRootNode().getElementById(attribute(element, "aria-activedescendant"));
  const namesOf = (it) => [givenName(it, tagOf(it)), tidy(it.innerText || it.value)].filter(Boolean);
  return [...(option ? [option] : []), ...(enter && element ? pressedByEnter(element) : []), ...(access ? keyed : [])]
    .slice(0, 20)
    .flatMap((each) => (namesOf(each).length ? namesOf(each) : [hint(each, getComputedStyle(each))]));
}

/** What a form says of the first field that keeps it from being sent, or null if this would send none. */
function objection(key) {
  const button = known.get(key)?.element;
  const form = button?.form;
  if (!form || /^(button|reset|checkbox|radio|textarea)$/.test(button.type)) return null;
  const field = fieldsOf(form).find((each) => each.willValidate && !each.validity.valid);
  if (!field || form.noValidate || button.formNoValidate) return "";
  const why = secrets.has(field) ? "not valid" : field.validationMessage;
  return `${givenName(field, tagOf(field)) || field.name}: ${why}`;
}

/** In one turn of this frame, so that no other can take the focus and be given it. */
function giveSecret(key, value) {
  const { element } = known.get(key);
  secrets.add(element);
  element.focus();
  element.select();
  if (focusedElement() !== element || !document.execCommand("insertText", false, value)) {
    Object.getOwnPropertyDescriptor(Object.getPrototypeOf(element), "value").set.call(element, value);
    element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  }
  return element.value === value;
}

/** Whether a field that is not for plain text can have this value. */
function takes(key, value) {
  const { element } = known.get(key);
  if (tagOf(element) !== "input") return false;
  const copy = Object.assign(element.cloneNode(), { value });
  if (element.type === "range") return Number(copy.value) === Number(value);
  return copy.value.toLowerCase() === value.toLowerCase();
}

const ACROSS = { size: "scrollWidth", view: "clientWidth", place: "scrollLeft", side: "left" };
const DOWN = { size: "scrollHeight", view: "clientHeight", place: "scrollTop", side: "top" };

/** The element if it scrolls, or else the largest part of it that does, or else what it scrolls in. */
function scroller(key, { size, view }) {
  const root = document.scrollingElement ?? document.documentElement;
  const moves = (it) => it[size] > it[view] + 1 && (it === root || /auto|scroll/.test(getComputedStyle(it).overflow));
  const element = key ? known.get(key).element : root;
  if (moves(element)) return element;
  const area = (it) => it.clientWidth * it.clientHeight;
  const parts = [...known.values()].map((it) => it.element).filter((it) => moves(it) && lineOf(it).includes(element));
  return parts.sort((a, b) => area(b) - area(a))[0] ?? lineOf(element).find(moves) ?? root;
}

/** Where it was, where it is, and its end. */
function scroll(key, way, pixels) {
  const axis = way === "left" || way === "right" ? ACROSS : DOWN;
  const box = scroller(key, axis);
  const [before, size, view] = [box[axis.place], box[axis.size], box[axis.view]];
  const step = { top: -size, bottom: size }[way] ?? (pixels ?? view * 0.9) * (/up|left/.test(way) ? -1 : 1);
  box.scrollBy({ [axis.side]: step, behavior: "instant" });
  return [before, box[axis.place], size - view].map(Math.round);
}

/** Resolves once nothing has changed for `calm` ms and no short animation runs, or after `most` ms. */
function rest(calm, most) {
  const roots = [document, ...shadowRoots.slice(0, 500)];
  const isShort = (it) => it.playState === "running" && it.effect.getComputedTiming().endTime <= most;
  const began = performance.now();
  let last = began;
  const watcher = new MutationObserver(() => (last = performance.now()));
  const all = { subtree: true, childList: true, attributes: true, characterData: true };
  roots.forEach((each) => watcher.observe(each, all));
  return new Promise((resolve) => {
    const look = () => {
      const now = performance.now();
      const isBusy = now - last < calm || roots.some((each) => each.getAnimations().some(isShort));
      if (isBusy && now - began < most) return setTimeout(look, 15);
      watcher.disconnect();
      return resolve();
    };
    look();
  });
}

/** How many characters are selected. */
function selected() {
  const field = focusedElement();
  if (secrets.has(field)) return 0;
  return (field?.selectionEnd ?? 0) - (field?.selectionStart ?? 0) || String(getSelection()).trim().length;
}

const elementOf = (key) => known.get(key)?.element;

return {
  read, point, isCrowded, centre, under, fetched, pressed, objection, giveSecret, takes, scroll, rest, selected,
  element: elementOf,
  aimed: () => aimed.element,
  holds: (key, value) => elementOf(key)?.value === value,
  kind: (key) => (elementOf(key).isContentEditable ? "editor" : (elementOf(key).type ?? "")),
  values: (key) => [...elementOf(key).options].map((it) => [tidy(it.label), it.value, it.matches(":disabled")]),
  width: () => innerWidth,
};
