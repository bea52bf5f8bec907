// The side panel. What it shows follows from the stored settings, so every window's panel shows the same.

import { addressOf, Api, Problem } from "./api.js";
import { Conversation } from "./conversation.js";
import { attempt, byId, make, visible } from "./dom.js";
import { Tabs } from "./tabs.js";
import { Worker } from "./worker.js";

const AGAIN_MS = 3000;
const [connect, composer, scroller, fault] = ["connect", "composer", "scroller", "fault"].map(byId);
const worker = new Worker();
const tabs = new Tabs((message) => worker.post(message));
let conversation = null;

const newThread = () => `tab_${crypto.randomUUID().replaceAll("-", "")}`;
const store = (settings) => chrome.storage.local.set({ settings });
const liveAgents = async (api) => (await api.all("/agents")).filter((agent) => agent.live).map((agent) => agent.name);
const hostOf = (url) => ({ origins: [`${new URL(url).protocol}//${new URL(url).hostname}/*`] });

function show(settings) {
  conversation?.close();
  conversation = settings ? new Conversation(settings, worker) : null;
  [byId("welcome").hidden, byId("chat").hidden, fault.textContent] = [Boolean(settings), !settings, ""];
  if (!settings) return worker.talk(null, false), connect.url.focus();
  listAgents([], settings.agent);
  composer.task.focus();
  load(conversation);
}

async function load(wanted) {
  if (!wanted || wanted !== conversation) return;
  try {
    const [names] = await Promise.all([liveAgents(wanted.api), wanted.load()]);
    if (wanted !== conversation) return;
    listAgents(names, wanted.settings.agent);
    fault.textContent = "";
  } catch (error) {
    if (wanted !== conversation) return;
    fault.textContent = visible(error.message);
    if (error.passes) setTimeout(() => load(wanted), AGAIN_MS);
  }
}

function listAgents(names, chosen) {
  byId("agent").replaceChildren(...[...new Set([...names, chosen])].map((value) => make("option", { value, selected: value === chosen }, value)));
}

/** A task that is left behind would go on with no tab to work in. */
function leaveFor(work) {
  return attempt(byId("chat").querySelector("header"), fault, async () => {
    const { settings } = conversation;
    await conversation.stop().catch(() => {});
    await work(settings);
  });
}

connect.onsubmit = (event) => {
  event.preventDefault();
  attempt(connect, connect.querySelector(".fault"), async () => {
    const [url, token] = [addressOf(connect.url.value.trim()), connect.token.value.trim()];
    if (!/^[!-~]+$/.test(token)) throw new Problem("That is no API key. Paste all of it, and nothing else.");
    if (!(await chrome.permissions.request(hostOf(url)))) throw new Problem("The panel needs your leave to reach that server. Connect again, and allow it.");
    const [agent] = await liveAgents(new Api({ url, token }));
    if (!agent) throw new Problem("That server has no published agent for you. Publish one that has a browser.");
    connect.token.value = "";
    await store({ url, token, agent, thread: newThread() });
  });
};

composer.onsubmit = (event) => {
  event.preventDefault();
  const input = composer.task.value.trim();
  if (!input || conversation.unfinished) return;
  attempt(composer, fault, async () => {
    await conversation.send(input);
    composer.reset();
    scroller.scrollTop = scroller.scrollHeight;
  });
};
composer.task.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
};

byId("stop").onclick = () => attempt(composer, fault, () => conversation.stop());
byId("new").onclick = () => leaveFor((settings) => store({ ...settings, thread: newThread() }));
byId("agent").onchange = ({ target: { value } }) => leaveFor((settings) => store({ ...settings, agent: value, thread: newThread() }));
byId("leave").onclick = () => leaveFor(async ({ url }) => {
  connect.url.value = url;
  worker.post({ kind: "forget" });
  await chrome.storage.local.clear();
  await chrome.permissions.remove(hostOf(url));
});
byId("link").querySelector("button").onclick = () => worker.post({ kind: "retry", settings: conversation.settings });

worker.addEventListener("change", () => {
  const { state, detail = "" } = worker.now;
  const notice = byId("link");
  notice.hidden = !detail;
  notice.className = `notice row apart ${state === "refused" ? "bad" : "warn"}`;
  const words = visible(state === "linking" && detail ? `${detail} Connecting again.` : detail);
  if (notice.firstChild.textContent !== words) notice.firstChild.textContent = words;
  tabs.show(worker.now);
});

// It keeps to the end of the conversation, unless the reader has scrolled back.
let [isAtEnd, top] = [true, 0];
scroller.onscroll = () => {
  isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40 || (isAtEnd && scroller.scrollTop >= top);
  top = scroller.scrollTop;
};
const sizes = new ResizeObserver(() => isAtEnd && scroller.scrollTo(0, scroller.scrollHeight));
[scroller, byId("turns")].forEach((element) => sizes.observe(element));

chrome.storage.local.onChanged.addListener(({ settings }) => (settings ? show(settings.newValue) : load(conversation)));
show((await chrome.storage.local.get("settings")).settings);
