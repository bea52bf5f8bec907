// Finds where an action would land, and does what no input device is needed for.

const SPOTS = [[0.5, 0.5], [0.25, 0.5], [0.75, 0.5], [0.5, 0.2], [0.5, 0.8], [0.05, 0.5], [0.95, 0.5]];

function lineOf(node) {
  const line = [];
  for (let each = node; each; each = parentOf(each)) line.push(each);
  return line;
}

function hitAt(x, y) {
  let found = document.elementFromPoint(x, y);
  for (let deeper; (deeper = found?.shadowRoot?.elementFromPoint(x, y)) && deeper !== found; ) found = deeper;
  return found;
}

const keysOf = (elements) => elements.map((each) => each && ids.get(each)).filter((key) => known.has(key));

function spotsOf(entry, surface, offset) {
  const rects = [...(entry.first ? rangeOf(entry) : surface).getClientRects()].filter((it) => it.width && it.height);
  if (offset) {
    const { left, top, width, height } = (entry.first ? rangeOf(entry) : surface).getBoundingClientRect();
    return [[left + (offset[0] ?? width / 2), top + (offset[1] ?? height / 2)]];
  }
  return rects.slice(0, 3).flatMap((rect) => {
    const [left, top] = [Math.max(rect.left, 0), Math.max(rect.top, 0)];
    const [right, bottom] = [Math.min(rect.right, innerWidth), Math.min(rect.bottom, innerHeight)];
    return right > left && bottom > top ? SPOTS.map(([x, y]) => [left + (right - left) * x, top + (bottom - top) * y]) : [];
  });
}

/** The best point of it that a pointer can reach: one that lands on no control within it, if there is one. */
function landing(entry, offset) {
  const surface = surfaceOf(entry.element);
  const owners = [surface, ...(surface.labels ?? [])];
  const tried = spotsOf(entry, surface, offset).map(([x, y]) => {
    const line = lineOf(hitAt(x, y));
    const depth = line.findIndex((each) => owners.includes(each));
    // Text that takes no pointer events, as in a drawing, is clicked through.
    const through = depth < 0 && line.length && getComputedStyle(surface).pointerEvents === "none" && entry.first;
    return { x, y, line, reached: depth >= 0 || through, crowded: line.slice(0, Math.max(depth, 0)).some((it) => it.matches("a, button, input, select, [role]")) };
  });
  return tried.find((it) => it.reached && !it.crowded) ?? tried.find((it) => it.reached) ?? tried[0];
}

let aimed = null;

function point(key, offset) {
  const entry = known.get(key);
  if (!entry?.element.isConnected) return null;
  let spot = landing(entry, offset);
  if (!spot?.reached) {
    surfaceOf(entry.element).scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    spot = landing(entry, offset);
  }
  if (!spot?.line.length) return { reached: false, keys: [], cover: "" };
  [aimed] = spot.line;
  const rect = aimed.getBoundingClientRect();
  const style = getComputedStyle(aimed);
  const border = [style.borderLeftWidth, style.borderTopWidth].map((each) => parseInt(each, 10) || 0);
  const label = spot.line.find((each) => tagOf(each) === "label");
  const cover = spot.line.find((each) => /fixed|sticky|absolute/.test(getComputedStyle(each).position)) ?? aimed;
  return {
    reached: !!spot.reached,
    keys: [...keysOf([...spot.line, label?.control]), ...[`${ids.get(aimed)}.1`].filter((each) => known.has(each))],
    cover: spot.reached ? "" : tidy(cover.innerText) || hint(cover, getComputedStyle(cover)) || tagOf(cover),
    at: [spot.x, spot.y],
    position: [spot.x - rect.left - border[0], spot.y - rect.top - border[1]],
  };
}

function centre(key) {
  const { element } = known.get(key);
  const middle = ({ left, top, width, height }) => [left + width / 2, top + height / 2];
  const [x, y] = middle(element.getBoundingClientRect());
  if (x < 0 || y < 0 || x > innerWidth || y > innerHeight) {
    element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  }
  return middle(element.getBoundingClientRect());
}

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
  return [given || link.download || new URL(reply.url).pathname.split("/").pop(), reader.result.split("base64,")[1] ?? ""];
}

/** The names of the buttons that a key would press, besides the element that has it. They may be hidden. */
function pressed(key, enter, access) {
  const element = key ? known.get(key)?.element : focusedElement();
  const form = enter && element && (element.form ?? element.closest("form, dialog, [role=dialog], [role=form]"));
  const fields = form ? [...(form instanceof HTMLFormElement ? own(HTMLFormElement, "elements")(form) : [])] : [];
  const submit = fields.find((each) => each.type === "submit" || each.type === "image");
  // With no button of its own, a script decides which of those around it Enter stands for.
  const around = form && !submit ? [...form.querySelectorAll("button, input[type=button], [role=button]")] : [];
  const keyed = access ? [...document.querySelectorAll("[accesskey]")].filter((it) => it.accessKey.toLowerCase() === access) : [];
  const isButton = element?.matches("button, a, summary, [role=button], input:is([type=button], [type=submit], [type=reset])");
  return [...(isButton ? [] : submit ? [submit] : around), ...keyed]
    .slice(0, 20)
    .flatMap((each) => [givenName(each, tagOf(each)), tidy(each.innerText || each.value)].filter(Boolean));
}

/** What a form says of the first field that keeps it from being sent. */
function objection(key) {
  const button = known.get(key)?.element;
  const form = button?.form;
  if (!form || form.noValidate || button.formNoValidate || /^(button|reset|checkbox|radio)$/.test(button.type)) return "";
  const field = [...own(HTMLFormElement, "elements")(form)].find((each) => each.willValidate && !each.validity.valid);
  if (!field) return "";
  return `${givenName(field, tagOf(field)) || field.name}: ${secrets.has(field) ? "not valid" : field.validationMessage}`;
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
  return element.type === "range" ? Number(copy.value) === Number(value) : copy.value.toLowerCase() === value.toLowerCase();
}

function holds(key, value) {
  return known.get(key)?.element.value === value;
}

function scroll(key, way, pixels) {
  const isAcross = way === "left" || way === "right";
  const [size, view, place] = isAcross ? ["scrollWidth", "clientWidth", "scrollLeft"] : ["scrollHeight", "clientHeight", "scrollTop"];
  const moves = (it) => it[size] > it[view] + 1 && /auto|scroll/.test(getComputedStyle(it).overflow);
  const root = document.scrollingElement ?? document.documentElement;
  const area = (it) => it.clientWidth * it.clientHeight;
  const largest = () => [...known.values()].map((it) => it.element).filter(moves).sort((a, b) => area(b) - area(a))[0];
  const own = key ? lineOf(known.get(key).element).find(moves) : root[size] > root[view] + 1 ? root : largest();
  const box = own ?? root;
  const before = box[place];
  const step = { top: -box[size], bottom: box[size] }[way] ?? (pixels ?? box[view] * 0.9) * (/up|left/.test(way) ? -1 : 1);
  box.scrollBy({ [isAcross ? "left" : "top"]: step, behavior: "instant" });
  return [before, box[place], box[size] - box[view]].map(Math.round);
}

/** Resolves once nothing has changed for `calm` ms and no short animation runs, or after `most` ms. */
function rest(calm, most) {
  return new Promise((resolve) => {
    const began = performance.now();
    let last = began;
    const watcher = new MutationObserver(() => (last = performance.now()));
    watcher.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
    const look = () => {
      const now = performance.now();
      const moving = document.getAnimations().some((it) => it.playState === "running" && it.effect.getComputedTiming().endTime <= most);
      if ((now - last < calm || moving) && now - began < most) return setTimeout(look, 20);
      watcher.disconnect();
      return resolve();
    };
    look();
  });
}

return {
  read, point, centre, fetched, pressed, objection, giveSecret, takes, holds, scroll, rest,
  element: (key) => known.get(key)?.element,
  aimed: () => aimed,
  kind: (key) => ((it) => (it.isContentEditable ? "text" : (it.type ?? "")))(known.get(key).element),
  values: (key) => [...known.get(key).element.options].map((it) => [tidy(it.label), it.value, it.disabled]),
  width: () => innerWidth,
};
