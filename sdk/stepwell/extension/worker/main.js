// The service worker. It alone touches tabs, and only while a panel is open and has a task under way.

import { lift } from "./fence.js";
import { Hold } from "./hold.js";
import { Journeys } from "./journeys.js";
import { Link } from "./link.js";
import { Shares } from "./shares.js";
import { originOf } from "./sites.js";

const NO_TASK = "The user's side panel has no task under way, so their tabs are closed to you. Ask them to give it there.";
const BLOCKED = "net::ERR_BLOCKED_BY_CLIENT";

/** By each open panel's port, whether it has a task under way. */
const panels = new Map();
const [shares, journeys] = [new Shares(report), new Journeys()];
let [link, hold] = [null, null];

// Whatever an earlier life of this worker has left goes first.
const started = Promise.all([lift(), shares.load(), detachAll()]);
const later = (listener) => (...given) => void started.then(() => listener(...given));
const ofTabs = (listener) => (details) => details.frameId === 0 && listener(details);

/** Only while a panel is open, so that browsing does not wake this worker. */
const watched = [
  [chrome.tabs.onCreated, (tab) => hold?.onNewTab(tab.id)],
  [chrome.tabs.onActivated, ({ tabId }) => visit(tabId)],
  [chrome.tabs.onRemoved, onRemoved],
  [chrome.tabs.onReplaced, onReplaced],
  [chrome.windows.onFocusChanged, async (windowId) => visit(windowId >= 0 && (await chrome.tabs.query({ active: true, windowId }))[0]?.id)],
  [chrome.webNavigation.onCreatedNavigationTarget, (details) => hold?.onPopUp(details)],
  [chrome.webNavigation.onBeforeNavigate, ofTabs(({ tabId }) => journeys.begin(tabId))],
  [chrome.webNavigation.onCommitted, ofTabs(onCommitted)],
  [chrome.webNavigation.onHistoryStateUpdated, ofTabs(({ tabId }) => journeys.end(tabId))],
  [chrome.webNavigation.onReferenceFragmentUpdated, ofTabs(({ tabId }) => journeys.end(tabId))],
].map(([event, listener]) => [event, later(listener)]);

// This one always does, so a rule that a crash has left is lifted once it blocks a page, at the latest.
chrome.webNavigation.onErrorOccurred.addListener(later(ofTabs(onFailed)));
chrome.debugger.onEvent.addListener((...event) => hold?.onEvent(...event));
chrome.debugger.onDetach.addListener(later(onDetached));
chrome.sidePanel.setPanelBehavior({ openPanelOnActionClick: true });

chrome.runtime.onConnect.addListener((port) => {
  if (!panels.size) watch();
  panels.set(port, false);
  port.onMessage.addListener(later((message) => panels.has(port) && heed(port, message)));
  port.onDisconnect.addListener(() => {
    panels.delete(port);
    if (!isWorking()) release();
    if (panels.size) return;
    connect(null);
    for (const [event, listener] of watched) event.removeListener(listener);
    journeys.endAll();
  });
});

function watch() {
  for (const [event, listener] of watched) event.addListener(listener);
  started.then(() => shares.catchUp());
}

function visit(tabId) {
  shares.visit(tabId);
  hold?.keepAwake();
}

function onCommitted(details) {
  journeys.end(details.tabId);
  hold?.onArrival(details);
}

function onFailed(details) {
  if (details.error === BLOCKED) hold?.onBlocked(details);
  journeys.end(details.tabId);
}

function onRemoved(tabId) {
  hold?.drop(tabId, true);
  shares.remove(tabId);
  journeys.end(tabId);
}

function onReplaced(tabId, was) {
  hold?.onNewTab(tabId);
  if (shares.tabs.has(was)) shares.add(tabId, shares.tabs.get(was));
  unshare(was);
}

async function onDetached({ tabId }, reason) {
  if (reason === "canceled_by_user") return [...shares.tabs.keys()].forEach(unshare);
  const held = hold;
  if (held?.has(tabId)) held.drop(tabId, await chrome.tabs.get(tabId).then(() => false, () => true));
}

function isWorking() {
  return [...panels.values()].includes(true);
}

async function heed(port, message) {
  switch (message.kind) {
    case "talk":
      panels.set(port, message.working);
      connect(message.settings);
      if (!isWorking()) release();
      return report();
    case "alive":
      return port.postMessage({});
    case "retry":
      connect(null);
      return connect(message.settings);
    case "share":
      if (originOf((await chrome.tabs.get(message.tabId)).url)) shares.add(message.tabId, "user");
      return;
    case "unshare":
      return unshare(message.tabId);
    case "forget":
      connect(null);
      return shares.offerTo("");
  }
}

function connect(settings) {
  if (JSON.stringify(settings) === (link?.settings ?? "null")) return;
  release();
  link?.close();
  link = settings && Object.assign(new Link(settings, { onRequest, onChange }), { settings: JSON.stringify(settings) });
  if (settings) shares.offerTo(JSON.stringify([settings.url, settings.agent]));
  report();

  function onChange() {
    release();
    report();
  }
}

function onRequest(request) {
  if (request.kind === "hold" && isWorking()) {
    release();
    hold = new Hold(request.hold, shares, journeys, link.send.bind(link), report);
  }
  if (request.kind === "release") return hold?.id === request.hold && release();
  if (hold?.id === request.hold) return hold.answer(request);
  link.send({ hold: request.hold, said: { kind: "answer", id: request.id, error: NO_TASK } });
}

function release() {
  const held = hold;
  hold = null;
  held?.end();
}

function unshare(tabId) {
  shares.remove(tabId);
  hold?.drop(tabId);
}

function report() {
  const tabs = [...shares.tabs.keys()].map((id) => ({ id, held: Boolean(hold?.has(id)) }));
  const state = { state: link?.state, detail: link?.detail, thread: link?.thread, tabs, sites: hold?.fence.sites?.entries };
  for (const port of panels.keys()) {
    try {
      port.postMessage(state);
    } catch {
      // It has just closed.
    }
  }
}

async function detachAll() {
  const attached = (await chrome.debugger.getTargets()).filter((target) => target.attached && target.tabId);
  await Promise.allSettled(attached.map(({ tabId }) => chrome.debugger.detach({ tabId })));
}
