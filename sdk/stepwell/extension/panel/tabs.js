// The list of shared tabs, and the button that shares the current one.

import { byId, icon, make } from "./dom.js";

export class Tabs {
  #shared = [];
  #sites = [];
  #drawn = "";
  #draws = 0;

  constructor(post) {
    this.post = post;
    for (const event of [chrome.tabs.onActivated, chrome.tabs.onUpdated]) event.addListener(() => this.#draw());
  }

  show({ tabs, sites }) {
    [this.#shared, this.#sites] = [tabs, sites ?? []];
    this.#draw();
  }

  async #draw() {
    const number = ++this.#draws;
    const [[front], open] = await Promise.all([chrome.tabs.query({ active: true, currentWindow: true }), chrome.tabs.query({})]);
    if (number !== this.#draws) return;
    const shared = open.flatMap(({ id, title, url }) => this.#shared.filter((it) => it.id === id).map((it) => ({ ...it, title, url })));
    if (this.#drawn !== (this.#drawn = JSON.stringify(shared))) byId("tabs").replaceChildren(...shared.map((tab) => this.#row(tab)));
    byId("sites").hidden = !shared.some((tab) => tab.held);
    byId("sites").textContent = `Until the task ends, a tab in use reaches only ${this.#sites.join(", ").replace(/(^| )\*(?=,|$)/, "$1public sites")}.`;
    const isPage = /^https?:/.test(front?.url);
    Object.assign(byId("share"), {
      hidden: shared.some((tab) => tab.id === front?.id),
      disabled: !isPage,
      textContent: isPage ? "Share this tab" : "Only a web page can be shared",
      onclick: () => (this.post({ kind: "share", tabId: front.id }), byId("composer").task.focus()),
    });
  }

  #row({ id, title, url, held }) {
    const onclick = () => (this.post({ kind: "unshare", tabId: id }), byId("composer").task.focus());
    return make(
      "li",
      make("div", make("span.cut", title), make("small.cut", URL.canParse(url) ? new URL(url).host : "")),
      make("span.badge", held ? "In use" : "Shared"),
      make("button.quiet.square", { ariaLabel: `Stop sharing ${title}`, title: "Stop sharing", onclick }, icon("bad")),
    );
  }
}
