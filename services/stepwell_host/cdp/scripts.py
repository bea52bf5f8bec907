"""What runs in a page. It runs in a world of its own, where the page's scripts cannot change what it calls."""

VIEW = """function () {
  const {offsetLeft, offsetTop, scale} = visualViewport;
  return {
    visible: document.visibilityState === 'visible', focused: document.hasFocus(), ratio: devicePixelRatio,
    outer: [screenX, screenY, outerWidth, outerHeight], inner: [innerWidth, innerHeight],
    pinch: [offsetLeft, offsetTop, scale],
  };
}"""

LISTEN = """function () {
  globalThis.heard = null;
  globalThis.hear ??= event => {
    if (event.isTrusted) heard ??= [event.screenX, event.screenY, event.clientX, event.clientY];
  };
  addEventListener('pointermove', hear, true);
}"""

HEARD = "function () { removeEventListener('pointermove', hear, true); return heard; }"

_SHARED = """
  const up = node => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host ?? null;
  const holds = (outer, node) => { while (node && node !== outer) node = up(node); return !!node; };
  const isField = it => it.localName === 'textarea' || it.localName === 'input' &&
    !/^(button|submit|reset|image|checkbox|radio|file|hidden)$/.test(it.type);
  const isSecret = it => it.nodeType === 1 && (
    it.localName === 'input' && (it.type === 'password' || /-password/i.test(it.getAttribute('autocomplete') ?? '')) ||
    (getComputedStyle(it).webkitTextSecurity ?? 'none') !== 'none');
  const isOff = it => {
    for (let at = it; at; at = up(at)) if (at.matches('[inert], [aria-disabled=true]')) return true;
    return it.matches(':disabled');
  };
  const meet = (a, b) => [Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])];
  const edges = it => [it.left, it.top, it.right, it.bottom];
  const all = [0, 0, innerWidth, innerHeight], clips = new Map();
  const around = it => {
    const {position} = getComputedStyle(it);
    if (it.matches(':modal, :popover-open')) return all;
    return inside(position === 'fixed' || position === 'absolute' ? it.offsetParent : up(it));
  };
  const inside = it => {
    if (!it || it === document.documentElement) return all;
    if (!clips.has(it)) {
      const {overflowX, overflowY, display} = getComputedStyle(it), own = edges(it.getBoundingClientRect());
      const cuts = it !== document.body && display !== 'inline' && display !== 'contents';
      if (!cuts || overflowX === 'visible') [own[0], own[2]] = [-Infinity, Infinity];
      if (!cuts || overflowY === 'visible') [own[1], own[3]] = [-Infinity, Infinity];
      clips.set(it, meet(own, around(it)));
    }
    return clips.get(it);
  };
  const rects = node => {
    if (node.nodeType === 1) return node;
    const range = new Range();
    range.selectNodeContents(node);
    return range;
  };
  const shown = (node, rect) => {
    const it = node.nodeType === 1 ? node : up(node);
    if (!node.isConnected || !it || getComputedStyle(it).visibility !== 'visible') return null;
    const box = meet(edges(rect ?? rects(node).getBoundingClientRect()), it === node ? around(it) : inside(it));
    return box[2] > box[0] && box[3] > box[1] ? box : null;
  };
  const reached = (it, x, y) => {
    const hit = it.getRootNode().elementFromPoint(x, y);
    return holds(it, hit) || [...it.labels ?? []].some(label => holds(label, hit));
  };
"""


def _function(parameters: str, body: str) -> str:
    return f"function ({parameters}) {{{_SHARED}{body}}}"


MEASURE = _function(
    "longest, ...nodes",
    """
  let active = document.activeElement;
  while (active?.shadowRoot?.activeElement) active = active.shadowRoot.activeElement;
  const form = active?.form ?? active?.closest('form');
  const submit = form && [...form.getRootNode().querySelectorAll('button, input')].find(
    it => it.form === form && /^(submit|image)$/.test(it.type));
  return nodes.map(node => {
    if (!(node instanceof Node)) return null;
    const box = shown(node), element = node.nodeType === 1;
    if (!box) return null;
    const secret = isSecret(element ? node : up(node)), field = element && isField(node);
    const facts = {box, secret, field, tag: node.localName ?? '', default: node === submit};
    facts.closed = element && node.localName.includes('-') && !node.shadowRoot && !node.hasChildNodes();
    if (!element) return secret ? facts : {...facts, text: node.data.slice(0, longest)};
    if (!secret && (field || node.isContentEditable && !up(node)?.isContentEditable))
      facts.value = (field ? node.value : node.innerText).slice(0, longest);
    if (/^i?frame$/.test(node.localName)) {
      const style = getComputedStyle(node), rect = node.getBoundingClientRect(), scale = rect.width / node.offsetWidth;
      let upright = true;
      for (let at = node; at; at = up(at)) {
        const {transform, rotate} = getComputedStyle(at), {a, b, c, d, is2D} = new DOMMatrix(transform);
        upright &&= is2D && !b && !c && a > 0 && Math.abs(a - d) < 0.001 && rotate === 'none';
      }
      if (upright) facts.content = [
        rect.left + (node.clientLeft + parseFloat(style.paddingLeft)) * scale,
        rect.top + (node.clientTop + parseFloat(style.paddingTop)) * scale, scale];
    }
    return facts;
  });
""",
)

UNTOLD = _function(
    "",
    """
  const found = [], modal = document.querySelector(':modal');
  const walk = (node, hidden) => {
    if (node.nodeType === 3 && hidden && node.data.trim() && shown(node)) found.push(node);
    if (node.nodeType !== 1) return;
    hidden = hidden && node !== modal || node.matches('[aria-hidden=true], [inert]');
    const drawn = /^(i?frame|canvas|embed|object|video|img)$/.test(node.localName);
    const custom = node.localName.includes('-') && !node.shadowRoot && !node.hasChildNodes();
    if ((drawn || custom || isField(node)) && node.checkVisibility() && shown(node)) found.push(node);
    for (const child of [...node.childNodes, ...node.shadowRoot?.childNodes ?? []]) walk(child, hidden);
  };
  if (document.documentElement) walk(document.documentElement, !!modal);
  return found;
""",
)
"""What is drawn, though the accessibility tree may leave it out."""

SIZE = "function () { return document.getElementsByTagName('*').length; }"

SHOWING = _function(
    "",
    """
  const found = [];
  const walk = node => {
    const element = node.nodeType === 1;
    if (!element && !(node.nodeType === 3 && node.data.trim())) return;
    const rect = rects(node).getBoundingClientRect();
    const near = rect.bottom > 0 && rect.top < all[3] && shown(node, rect);
    if (near && (!element || node.checkVisibility())) found.push(node);
    if (!element || isField(node)) return;
    const slotted = node.assignedNodes?.() ?? [];
    for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes) walk(child);
  };
  walk(document.documentElement);
  return found;
""",
)

LEVELS = _function(
    "...nodes",
    """
  const listed = new Set(nodes);
  return nodes.map(node => {
    let level = 0;
    while (node = up(node)) level += listed.has(node);
    return level;
  });
""",
)

AIM = _function(
    "it",
    """
  if (it.nodeType !== 1 || isOff(it)) return null;
  const box = [...it.getClientRects()].map(rect => shown(it, rect)).find(Boolean);
  const point = box && [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
  return point && reached(it, ...point) ? point : null;
""",
)
"""Where a click would reach it."""

REACHES = _function("it, x, y", "return !isOff(it) && it.getRootNode().elementFromPoint(x, y) === it;")

PRESS = _function(
    "it, deadline, x, y",
    """
  if (Date.now() > deadline || isOff(it) || !reached(it, x, y)) return false;
  // What these do on a click is the browser's own doing, which takes a real one.
  if (isField(it) || it.isContentEditable || it.matches('select, option, canvas, iframe, video')) return false;
  const how = {
    bubbles: true, cancelable: true, composed: true, view: window, clientX: x, clientY: y, detail: 1,
    pointerId: 1, pointerType: 'mouse', isPrimary: true,
  };
  const hit = it.getRootNode().elementFromPoint(x, y);
  let target = holds(it, hit) ? hit : it;
  for (let at = target; at !== it; at = up(at))
    if (at.matches('a, button, input, label, [role], [tabindex]')) target = it;
  target.dispatchEvent(new PointerEvent('pointerdown', {...how, buttons: 1}));
  if (target.dispatchEvent(new MouseEvent('mousedown', {...how, buttons: 1}))) it.focus({preventScroll: true});
  target.dispatchEvent(new PointerEvent('pointerup', how));
  target.dispatchEvent(new MouseEvent('mouseup', how));
  (target.isConnected ? target : it).dispatchEvent(new PointerEvent('click', how));
  return true;
""",
)

FOCUS = _function(
    "it, deadline",
    """
  if (Date.now() > deadline || it.nodeType !== 1 || isOff(it)) return false;
  it.focus({preventScroll: true});
  return it.getRootNode().activeElement === it;
""",
)

SET = _function(
    "it, deadline, value",
    """
  if (Date.now() > deadline || it.nodeType !== 1 || isOff(it) || it.readOnly) return false;
  if (it.localName === 'select') {
    const open = [...it.options].filter(each => !each.matches(':disabled'));
    const choice = open.find(each => each.label === value) ?? open.find(each => each.value === value);
    if (!choice) return false;
    it.selectedIndex = choice.index;
  } else if (isField(it)) {
    // A field empties or alters what it cannot hold, so that is tried on a copy.
    const trial = document.createElement(it.localName);
    for (const name of ['type', 'min', 'max', 'step'])
      if (it.hasAttribute(name)) trial.setAttribute(name, it.getAttribute(name));
    trial.value = value;
    const kept = it.type === 'range' ? value.trim() && +trial.value === +value
      : trial.value === value.replace(/\\r\\n?/g, '\\n');
    if (!kept || it.maxLength >= 0 && value.length > it.maxLength) return false;
    // React watches the setter in the page's world. This one passes it by, so React sees a change as from a key.
    it.value = value;
  } else if (it.isContentEditable) {
    it.focus({preventScroll: true});
    getSelection().selectAllChildren(it);
    return document.execCommand(value ? 'insertText' : 'delete', false, value);
  } else return false;
  it.dispatchEvent(new InputEvent('input', {bubbles: true, composed: true, inputType: 'insertReplacementText'}));
  it.dispatchEvent(new Event('change', {bubbles: true}));
  return true;
""",
)

SPANS = _function(
    "it, start, end",
    """
  if (it.nodeType !== 1 || !it.isConnected || isSecret(it)) return null;
  if (!it.isContentEditable) return null;
  const texts = [], walker = document.createTreeWalker(it, NodeFilter.SHOW_TEXT), value = it.innerText;
  while (walker.nextNode()) texts.push(walker.currentNode);
  const [from, to] = [start, end].map(at => [...value].slice(0, at).join('').length), found = [];
  let at = 0;
  for (const text of texts) {
    if (!text.data.trim()) continue;
    const next = value.indexOf(text.data, at);
    if (next < 0 || value.slice(at, next).trim()) return null;
    at = next + text.length;
    if (at <= from || next >= to) continue;
    const range = new Range();
    range.setStart(text, Math.max(0, from - next));
    range.setEnd(text, Math.min(text.length, to - next));
    found.push(...[...range.getClientRects()].map(rect => shown(text, rect)).filter(Boolean));
  }
  return value.slice(at).trim() ? null : found;
""",
)

FIELD_SPANS = _function(
    "it, start, end, ...parts",
    """
  const length = part => part.nodeType === 3 ? part.length : 1, found = [];
  const whole = parts.map(part => part.nodeType === 3 ? part.data : '\\n').join('');
  if (isSecret(it) || whole !== it.value && whole !== it.value + '\\n') return null;
  const [from, to] = [start, end].map(at => [...it.value].slice(0, at).join('').length);
  let at = 0;
  for (const part of parts) {
    const next = at;
    at += length(part);
    if (part.nodeType !== 3 || at <= from || next >= to) continue;
    const range = new Range();
    range.setStart(part, Math.max(0, from - next));
    range.setEnd(part, Math.min(part.length, to - next));
    found.push(...[...range.getClientRects()].map(rect => shown(part, rect)).filter(Boolean));
  }
  return found;
""",
)
"""`parts` are the texts and line breaks that the browser draws a field's value with."""
