// Makes an element like a fresh copy of it, and leaves alone what its user has typed, opened and focused.
// The children of an element with `data-own` are a script's, and not the server's.

export const edited = new WeakSet();

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    // A form that is being edited must go on naming the revision that it was read at. At 0 there was no draft yet.
    if (name === "open" || (name === "data-revision" && edited.has(old) && old.dataset.revision !== "0")) continue;
    const value = fresh.getAttribute(name);
    if (value === null) old.removeAttribute(name);
    else if (value !== old.getAttribute(name)) old.setAttribute(name, value);
  }
  if (!old.hasAttribute("data-own")) morphChildren(old, fresh);
}

// Not `node.id`, which a form's field of that name hides.
const keyOf = (node) => (node.nodeType === Node.ELEMENT_NODE && node.getAttribute("id")) || null;

export function morphChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  const keys = new Set(wanted.map(keyOf));
  const keyed = new Map();
  for (const child of [...old.childNodes]) {
    if (keyOf(child) && keys.has(keyOf(child))) keyed.set(keyOf(child), child);
    else if (keyOf(child)) child.remove();
  }
  let next = old.firstChild;
  for (const node of wanted) {
    // Removing what stands before a match, and not moving the match, keeps its focus.
    while (keyed.has(keyOf(node)) && next && !keyOf(next)) {
      const stale = next;
      next = next.nextSibling;
      stale.remove();
    }
    const match = keyOf(node) ? keyed.get(keyOf(node)) : next && !keyOf(next) && next;
    if (match && match.nodeName === node.nodeName) {
      if (match === next) next = next.nextSibling;
      else old.insertBefore(match, next);
      morph(match, node);
    } else {
      old.insertBefore(node, next);
    }
  }
  while (next) {
    const stale = next;
    next = next.nextSibling;
    stale.remove();
  }
}
