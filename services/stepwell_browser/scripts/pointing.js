// Finds where a pointer would land, and all that it would be on there.

const SPOTS = [[0.5, 0.5], [0.25, 0.5], [0.75, 0.5], [0.5, 0.2], [0.5, 0.8], [0.05, 0.5], [0.95, 0.5]];
const CENTRED = { block: "center", inline: "center", behavior: "instant" };

/** The last landing that `point` has chosen. */
let aimed = null;

const hasArea = ({ width, height }) => width > 0 && height > 0;

function lineOf(node) {
  const line = [];
  for (let each = node; each; each = parentOf(each)) line.push(each);
  return line;
}

/** From the element on top to the root. */
function lineAt(x, y) {
  let found = document.elementFromPoint(x, y);
  for (let deeper; (deeper = found?.shadowRoot?.elementFromPoint(x, y)) && deeper !== found; ) found = deeper;
  return lineOf(found);
}

function keysOf(line) {
  const control = line.find((each) => tagOf(each) === "label")?.control;
  const keys = [...[...line, control].map((each) => each && ids.get(each)), line[0] && `${ids.get(line[0])}.1`];
  return keys.filter((key) => known.has(key));
}

function isControl(element) {
  const [tag, above] = [tagOf(element), parentOf(element)];
  const cursors = [element, above].map((each) => each && getComputedStyle(each).cursor);
  return CONTROLS.has(roleOf(element, tag)) || takesClicks(element, tag, ...cursors);
}

function spotsOf(entry, surface, offset) {
  const shape = entry.first ? rangeOf(entry) : surface;
  if (offset) {
    const { left, top, width, height } = shape.getBoundingClientRect();
    return [[left + (offset[0] ?? width / 2), top + (offset[1] ?? height / 2)]];
  }
  return [...shape.getClientRects()].filter(hasArea).slice(0, 3).flatMap((rect) => {
    const [left, top] = [Math.max(rect.left, 0), Math.max(rect.top, 0)];
    const [width, height] = [Math.min(rect.right, innerWidth) - left, Math.min(rect.bottom, innerHeight) - top];
    return width > 0 && height > 0 ? SPOTS.map(([x, y]) => [left + width * x, top + height * y]) : [];
  });
}

/** The best point of it that a pointer can reach: one that lands on no control within it, if there is one. */
function landing(entry, offset) {
  const surface = surfaceOf(entry.element);
  const owners = [surface, ...(surface.labels ?? [])];
  // Text that takes no pointer events, as in a drawing, is clicked through.
  const isThrough = entry.first && getComputedStyle(surface).pointerEvents === "none";
  // A field may be hidden under what is drawn for it, as a slider is in its thumb.
  const isDrawn = NATIVE_FIELDS.has(tagOf(surface)) && getComputedStyle(surface).clip !== "auto";
  let best;
  for (const [x, y] of spotsOf(entry, surface, offset)) {
    const line = lineAt(x, y);
    const depth = line.findIndex((each) => owners.includes(each) || (isDrawn && each === parentOf(surface)));
    const reached = depth >= 0 || Boolean(isThrough && line.length);
    const spot = { x, y, line, reached, entry, offset };
    if (reached && !line.slice(0, Math.max(depth, 0)).some(isControl)) return spot;
    if (!best || (reached && !best.reached)) best = spot;
  }
  return best;
}

/** What keeps a pointer from it. */
function obstacle({ line, entry }) {
  const surface = surfaceOf(entry.element);
  if (getComputedStyle(surface).pointerEvents === "none") return { why: "inert" };
  if (lineOf(surface).includes(line[0])) return { why: "hidden" };
  const cover = line.find((each) => /fixed|sticky|absolute/.test(getComputedStyle(each).position)) ?? line[0];
  return { why: "covered", cover: tidy(cover.innerText) };
}

function told(spot) {
  if (!spot?.line.length) return { why: "hidden" };
  if (!spot.reached) return obstacle(spot);
  // A stroke may have no box of its own, and no shape's is exact enough for a point that is given.
  const isFirm = (it) => hasArea(it.getBoundingClientRect()) && !(spot.offset && it.ownerSVGElement);
  const element = spot.line.find(isFirm) ?? spot.line[0];
  const { left, top } = element.getBoundingClientRect();
  aimed = { ...spot, element, within: [spot.x - left, spot.y - top] };
  const style = getComputedStyle(element);
  const border = [style.borderLeftWidth, style.borderTopWidth].map((each) => parseInt(each, 10) || 0);
  const position = aimed.within.map((each, at) => each - border[at]);
  return { keys: keysOf(spot.line), at: [spot.x, spot.y], position };
}

/** Scrolls to it if need be. */
function point(key, offset) {
  const entry = (!offset && known.get(key)?.face) || known.get(key);
  if (!entry?.element.isConnected) return { why: "gone" };
  const spot = landing(entry, offset);
  if (spot?.reached) return told(spot);
  surfaceOf(entry.element).scrollIntoView(CENTRED);
  return told(landing(entry, offset));
}

/** Whether the pointer, now that it is there, has brought up a control under itself, as one of a row's own buttons. */
function isCrowded() {
  const { left, top } = aimed.element.getBoundingClientRect();
  const line = lineAt(left + aimed.within[0], top + aimed.within[1]);
  const over = line.slice(0, Math.max(line.indexOf(aimed.element), 0));
  return over.some((each) => !aimed.line.includes(each) && isControl(each));
}

function middleOf(key) {
  const entry = known.get(key);
  const isPart = entry.first && tidy(entry.element.textContent) !== entry.name;
  const { left, top, width, height } = (isPart ? rangeOf(entry) : entry.element).getBoundingClientRect();
  return [left + width / 2, top + height / 2];
}

/** Where to drop something on it. */
function centre(key) {
  const [x, y] = middleOf(key);
  if (x < 0 || y < 0 || x > innerWidth || y > innerHeight) known.get(key).element.scrollIntoView(CENTRED);
  return middleOf(key);
}

/** What a drop would be on, at a distance from an element's middle or from the last landing. */
function under(key, dx, dy) {
  const [x, y] = key ? middleOf(key) : [aimed.x, aimed.y];
  return keysOf(lineAt(x + dx, y + dy));
}
