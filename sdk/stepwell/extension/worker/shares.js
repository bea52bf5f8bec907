// The tabs that the user has shared. They outlast this worker and the panel, but not the browser.

export class Shares {
  /** By each tab's id, who has opened it: "user" or "agent". The one that the user was in last comes last. */
  tabs = new Map();
  /** Counts the times that the user has gone to one. */
  move = 0;
  /** Whom they are shared with. */
  party = "";

  constructor(onChange) {
    this.onChange = onChange;
  }

  async load() {
    const { shares } = await chrome.storage.session.get("shares");
    [this.tabs, this.party] = [new Map(shares?.tabs), shares?.party ?? ""];
  }

  /** With what the user has done while nobody was watching. */
  async catchUp() {
    const open = await chrome.tabs.query({});
    for (const id of this.tabs.keys()) if (!open.some((tab) => tab.id === id)) this.remove(id);
    this.visit((await chrome.tabs.query({ active: true, lastFocusedWindow: true }))[0]?.id);
  }

  get current() {
    return [...this.tabs.keys()].at(-1);
  }

  /** What was shared with one agent is not shared with the next. */
  offerTo(party) {
    if (party === this.party) return;
    this.party = party;
    this.tabs.clear();
    this.#changed();
  }

  add(id, opener) {
    this.tabs.set(id, this.tabs.get(id) ?? opener);
    this.visit(id);
  }

  visit(id) {
    if (!this.tabs.has(id)) return;
    if (id !== this.current) {
      const opener = this.tabs.get(id);
      this.tabs.delete(id);
      this.tabs.set(id, opener);
    }
    this.move += 1;
    this.#changed();
  }

  remove(id) {
    if (this.tabs.delete(id)) this.#changed();
  }

  #changed() {
    chrome.storage.session.set({ shares: { party: this.party, tabs: [...this.tabs] } });
    this.onChange();
  }
}
