// Enlarges a screenshot, and keeps each `data-screen` current for as long as somebody can see it.

import { base64, inView, pause, send } from "./http.js";
import { all, on, watch } from "./page.js";

const MOVING = 1500;
const STILL = 6000;
const watched = new WeakSet();
let enlarged = null;

const dialog = () => document.getElementById("enlarged");

function enlarge({ src, alt }) {
  Object.assign(dialog().querySelector("img"), { src, alt });
}

// As `located` on the server.
function located(address) {
  const [, host, app] = address.match(/^desktop:\/\/([^/]*)\/(.*)$/) ?? [];
  if (host === undefined) return address;
  // Unlike `decodeURIComponent`, this takes an address that was cut short.
  const name = new URLSearchParams(`app=${app}`).get("app").replace(/\p{C}/gu, "\ufffd");
  return name ? `${name} on ${host}` : host;
}

function isSeen(place) {
  const { top, bottom } = place.getBoundingClientRect();
  return !place.closest("details:not([open])") && bottom > 0 && top < innerHeight;
}

// The policy lets no `blob:` be shown, and an address that is loaded anew would flicker.
async function show(place) {
  const [words, image] = [place.querySelector("p"), place.querySelector("img")];
  try {
    const reply = await send("GET", place.dataset.screen, { signal: AbortSignal.timeout(20000) });
    const source = `data:image/jpeg;base64,${await base64(await reply.blob())}`;
    words.textContent = words.title = located(reply.headers.get("Stepwell-Screen-Url"));
    if (image.src !== source) image.src = source;
    if (enlarged === image && dialog().open) enlarge(image);
    return true;
  } catch (fault) {
    words.textContent = fault.status === 404 ? "There is no screen to show just now." : "This picture is not current. Trying again…";
    if (fault.status === 404) image.removeAttribute("src");
    return false;
  }
}

async function follow(place) {
  watched.add(place);
  while (place.isConnected) {
    await inView();
    const began = performance.now();
    const rest = !isSeen(place) ? 250 : (await show(place)) && !("still" in place.dataset) ? MOVING : STILL;
    // A browser that is slow to give a picture has other work.
    await pause(Math.max(rest, 2 * (performance.now() - began)));
  }
}

on("click", "[data-enlarge]", (button) => {
  enlarge((enlarged = button.querySelector("img")));
  dialog().showModal();
  const box = dialog().querySelector(".scroll");
  box.scrollLeft = (box.scrollWidth - box.clientWidth) / 2;
});
on("click", "#enlarged", (shown, event) => event.target === shown && shown.close());

watch(() => all("[data-screen]").filter((each) => !watched.has(each)).forEach(follow));
