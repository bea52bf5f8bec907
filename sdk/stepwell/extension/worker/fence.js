// Chrome's own request rules, which keep the tabs that an agent holds to its sites.

import { PRIVATE } from "./sites.js";

const rules = chrome.declarativeNetRequest;
let last = Promise.resolve();

/** One change at a time, each made from how things stand when its turn comes. */
function replace(wanted) {
  last = last.catch(() => {}).then(async () => {
    const removeRuleIds = (await rules.getSessionRules()).map((rule) => rule.id);
    await rules.updateSessionRules({ removeRuleIds, addRules: wanted().map((rule, at) => ({ id: at + 1, ...rule })) });
  });
  return last;
}

export const lift = () => replace(() => []);

export class Fence {
  inside = new Set();
  /** The user's other tabs. */
  outside = new Set();
  /** Those of the frames inside, any of which may open a pop-up. */
  hosts = new Set();
  sites = null;
  #isRemoved = false;

  async apply() {
    if (!this.#isRemoved) await replace(() => (this.sites && this.inside.size && !this.#isRemoved ? this.#rules() : []));
  }

  /** For good, so that work which ends late cannot undo the next fence. */
  remove() {
    this.#isRemoved = true;
    return lift();
  }

  #rules() {
    // A pop-up sends its first request before anybody knows its tab's id. So a tab that is on neither side yet counts
    // as inside, if the request comes from a site that is.
    const known = [chrome.tabs.TAB_ID_NONE, ...this.inside, ...this.outside];
    const initiatorDomains = [...new Set([...this.sites.domains, ...this.hosts])];
    const places = [{ tabIds: [...this.inside] }];
    if (initiatorDomains.length) places.push({ excludedTabIds: [...new Set(known)], initiatorDomains });
    const matching = (regexFilter) => ({ regexFilter, isUrlFilterCaseSensitive: true });
    const rule = (priority, type, condition) => ({
      priority,
      action: { type },
      condition: { resourceTypes: Object.values(rules.ResourceType), ...condition },
    });
    const unnamed = this.sites.anywhere.length ? PRIVATE : [];
    // An `allow` undoes only this extension's own blocks.
    return [
      ...places.map((place) => rule(1, "block", place)),
      ...this.sites.anywhere.map((each) => rule(2, "allow", matching(each))),
      ...places.flatMap((place) => unnamed.map((each) => rule(3, "block", { ...place, ...matching(each) }))),
      ...this.sites.named.map((each) => rule(4, "allow", matching(each))),
    ];
  }
}
