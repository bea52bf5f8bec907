// The tabs that are on their way to another page. A debugger that comes meanwhile is never told that they have arrived.

export class Journeys {
  #underWay = new Map();

  begin(tabId) {
    if (!this.#underWay.has(tabId)) this.#underWay.set(tabId, Promise.withResolvers());
  }

  end(tabId) {
    this.#underWay.get(tabId)?.resolve();
    this.#underWay.delete(tabId);
  }

  endAll() {
    for (const tabId of this.#underWay.keys()) this.end(tabId);
  }

  over(tabId, ms) {
    return Promise.race([this.#underWay.get(tabId)?.promise, new Promise((resolve) => ms && setTimeout(resolve, ms))]);
  }
}
