// An agent's hold on the shared tabs, from its first call until it lets go.

import { Fence } from "./fence.js";
import { CHILDREN, heard, perform, Refusal } from "./protocol.js";
import { originOf, Sites } from "./sites.js";

const UNSHARED = "No tab is shared. Ask the user to share one in the side panel.";
const ARRIVAL_MS = 3000;
const ignore = () => {};
/** Attaching and detaching go one at a time, from one hold to the next too. */
let last = Promise.resolve();
const inTurn = (work) => (last = last.catch(ignore).then(work));

export class Hold {
  fence = new Fence();
  /** By each tab's id: its target's id, and its frames' and workers' sessions. */
  #tabs = new Map();
  /** The user's own new tabs, whose first request the fence may have caught. */
  #newcomers = new Set();
  #hasEnded = false;

  constructor(id, shares, journeys, tell, onChange) {
    Object.assign(this, { id, shares, journeys, onChange });
    this.tell = (said) => this.#hasEnded || tell({ hold: id, said });
  }

  has(tabId) {
    return this.#tabs.has(tabId);
  }

  async answer(request) {
    try {
      this.tell({ kind: "answer", id: request.id, result: (await this.#do(request)) ?? {} });
    } catch (error) {
      this.tell({ kind: "answer", id: request.id, error: wordsOf(error) });
    }
  }

  end() {
    this.tell({ kind: "released" });
    this.#hasEnded = true;
    for (const tabId of [...this.fence.inside]) this.drop(tabId);
    this.fence.remove();
  }

  /** No command reaches the tab from this moment on. */
  drop(tabId, closed = false) {
    const held = this.#tabs.get(tabId);
    if (this.#tabs.delete(tabId)) this.tell({ kind: "detached", tab: held.target, closed });
    this.onChange();
    if (!this.fence.inside.delete(tabId)) return;
    this.fence.outside.add(tabId);
    this.fence.apply();
    if (held) inTurn(() => chrome.debugger.detach({ tabId }).catch(ignore));
  }

  onEvent({ tabId, sessionId }, method, params) {
    const held = this.#tabs.get(tabId);
    if (!held || (sessionId && !held.children.has(sessionId))) return;
    if (method === "Target.attachedToTarget") {
      if (!CHILDREN.includes(params.targetInfo.type)) return;
      held.children.add(params.sessionId);
      this.#admit(params.targetInfo.url);
      pastServiceWorkers({ tabId, sessionId: params.sessionId });
    }
    if (method === "Target.detachedFromTarget" && !held.children.delete(params.sessionId)) return;
    if (method === "Page.frameNavigated") this.#admit(params.frame.url);
    const passed = heard(method, params ?? {});
    if (passed) this.tell({ kind: "event", tab: held.target, session: sessionId, method, params: passed });
  }

  async onPopUp({ sourceTabId, tabId, url }) {
    if (!this.fence.inside.has(sourceTabId) || this.#hasEnded) return;
    this.#newcomers.delete(tabId);
    this.fence.inside.add(tabId);
    this.fence.apply();
    if (originOf(url)) this.journeys.begin(tabId);
    await this.journeys.over(tabId);
    if (!this.fence.inside.has(tabId) || this.#hasEnded) return;
    this.shares.add(tabId, "agent");
    await inTurn(() => this.#take(tabId, "opened")).catch(ignore);
  }

  async onNewTab(tabId) {
    this.#newcomers.add(tabId);
    // If it is a pop-up, Chrome has said so by the time that it answers.
    await chrome.tabs.get(tabId).catch(ignore);
    if (this.#hasEnded || this.fence.inside.has(tabId)) return;
    this.fence.outside.add(tabId);
    await this.fence.apply();
  }

  async onBlocked({ tabId, url }) {
    if (this.fence.inside.has(tabId)) return this.tell({ kind: "barred", url });
    if (!this.#newcomers.delete(tabId)) return;
    this.fence.outside.add(tabId);
    await this.fence.apply();
    await chrome.tabs.reload(tabId).catch(ignore);
  }

  /** A page from the back-forward cache, or one of Chrome's own, comes with no request. */
  onArrival({ tabId, url }) {
    this.#newcomers.delete(tabId);
    if (this.has(tabId) && url !== "about:blank" && !this.fence.sites.cover(url.replace(/^blob:/, ""))) this.drop(tabId);
  }

  /** Chrome draws no tab that is out of sight, and nothing in one can be clicked. So such a tab is told otherwise. */
  async keepAwake() {
    const inSight = (await chrome.windows.getAll({ populate: true })).flatMap((it) => (it.focused ? it.tabs : []));
    for (const [tabId, held] of this.#tabs) {
      const enabled = !inSight.some((tab) => tab.id === tabId && tab.active);
      if (enabled === held.isKeptAwake) continue;
      held.isKeptAwake = enabled;
      chrome.debugger.sendCommand({ tabId }, "Emulation.setFocusEmulationEnabled", { enabled }).catch(ignore);
    }
  }

  #do(request) {
    switch (request.kind) {
      case "hold":
        return { product: navigator.userAgent.match(/Chrome\/\S+/)[0], userAgent: navigator.userAgent };
      case "follow":
        return inTurn(() => this.#follow(request.sites));
      case "open":
        return inTurn(() => this.#open());
      case "close":
        return this.#close(this.#idOf(request.tab));
      case "command":
        return this.#command(this.#idOf(request.tab), request);
      default:
        throw new Refusal("The extension and the server do not fit. Install this server's extension.");
    }
  }

  #command(tabId, { session, method, params }) {
    if (session && !this.#tabs.get(tabId).children.has(session)) throw new Refusal("Session closed.");
    if (method === "Page.bringToFront") return this.#show(tabId);
    const where = session ? { tabId, sessionId: session } : { tabId };
    return perform(method, params ?? {}, (...command) => chrome.debugger.sendCommand(where, ...command), this.fence.sites);
  }

  #idOf(target) {
    for (const [tabId, held] of this.#tabs) if (held.target === target) return tabId;
    throw new Refusal("That tab is not shared.");
  }

  async #follow(entries) {
    const { fence, shares } = this;
    if (!shares.tabs.size) throw new Refusal(UNSHARED);
    const [tabs, faults] = [await chrome.tabs.query({}), new Map()];
    if (String(entries) !== String(fence.sites?.entries)) {
      fence.sites = new Sites(entries);
      fence.outside = new Set(tabs.map((tab) => tab.id));
      await fence.apply();
    }
    for (const { id, url } of tabs) {
      if (!shares.tabs.has(id) || this.has(id) || !fence.sites.cover(url)) continue;
      await this.#take(id, shares.tabs.get(id)).catch((error) => faults.set(id, wordsOf(error)));
    }
    const { current, move } = shares;
    if (this.has(current)) return { move, tab: this.#tabs.get(current).target };
    return { move, fault: faults.get(current), origin: originOf(tabs.find((tab) => tab.id === current)?.url ?? "") };
  }

  /** The rules come first. */
  async #take(tabId, origin) {
    const isWanted = () => !this.#hasEnded && this.shares.tabs.has(tabId);
    const isFenced = () => this.fence.inside.has(tabId);
    if (this.has(tabId)) return this.#tabs.get(tabId).target;
    try {
      if (!isWanted()) throw new Refusal(UNSHARED);
      this.fence.inside.add(tabId);
      for (const frame of (await chrome.webNavigation.getAllFrames({ tabId })) ?? []) this.#note(frame.url);
      await this.fence.apply();
      await chrome.debugger.attach({ tabId }, "1.3");
      const { targetInfo } = await chrome.debugger.sendCommand({ tabId }, "Target.getTargetInfo");
      await this.journeys.over(tabId, ARRIVAL_MS);
      if (!isWanted() || !isFenced()) throw new Refusal(UNSHARED);
      pastServiceWorkers({ tabId });
      this.#tabs.set(tabId, { target: targetInfo.targetId, children: new Set(), isKeptAwake: false });
      this.keepAwake();
      this.tell({ kind: "attached", tab: targetInfo.targetId, origin });
      this.onChange();
      return targetInfo.targetId;
    } catch (error) {
      await chrome.debugger.detach({ tabId }).catch(ignore);
      this.fence.inside.delete(tabId);
      this.fence.outside.add(tabId);
      await this.fence.apply();
      throw error;
    }
  }

  async #open() {
    if (!this.shares.tabs.size || !this.fence.sites || this.#hasEnded) throw new Refusal(UNSHARED);
    const { id: openerTabId, windowId, index, active } = await chrome.tabs.get(this.shares.current);
    const isNormal = (await chrome.windows.get(windowId)).type === "normal";
    const beside = isNormal ? { windowId, openerTabId, index: index + 1 } : {};
    const { id } = await chrome.tabs.create({ url: "about:blank", active, ...beside });
    this.#newcomers.delete(id);
    this.shares.add(id, "agent");
    return { targetId: await this.#take(id, "opened") };
  }

  async #close(tabId) {
    if (this.shares.tabs.get(tabId) !== "agent") throw new Refusal("That tab is the user's own.");
    await chrome.tabs.remove(tabId);
    return { success: true };
  }

  /** The user is never taken away from a tab that they have not shared. */
  async #show(tabId) {
    const [front] = await chrome.tabs.query({ active: true, windowId: (await chrome.tabs.get(tabId)).windowId });
    if (this.shares.tabs.has(front.id)) await chrome.tabs.update(tabId, { active: true });
  }

  #admit(url) {
    if (this.#note(url)) this.fence.apply();
  }

  #note(url) {
    const { hosts } = this.fence;
    return originOf(url) && hosts.size < hosts.add(new URL(url).hostname).size;
  }
}

/** What a site's service worker fetches belongs to no tab, so no rule would cover it. */
function pastServiceWorkers(where) {
  chrome.debugger.sendCommand(where, "Network.enable", { maxPostDataSize: 1 }).catch(ignore);
  chrome.debugger.sendCommand(where, "Network.setBypassServiceWorker", { bypass: true }).catch(ignore);
}

/** Chrome gives the protocol's errors as JSON. */
function wordsOf(error) {
  try {
    return String(JSON.parse(error.message).message);
  } catch {
    return String(error.message);
  }
}
