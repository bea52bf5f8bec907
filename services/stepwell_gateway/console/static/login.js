// Signs in with the token of a link. A browser sends a `#` part to no server, and it leaves the address bar at once.

import { confirmed } from "./forms.js";
import { root, send } from "./http.js";
import { complain, on } from "./page.js";

async function signIn() {
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  if (!given.has("token")) return;
  history.replaceState(null, "", location.pathname + location.search);
  const form = document.getElementById("sign-in");
  const json = { token: given.get("token"), tenant: given.get("tenant") };
  try {
    await send("POST", `${root}/login`, { json: { ...json, by_link: true } }).catch(async (fault) => {
      if (fault.code !== "other_user") throw fault;
      if (await confirmed(fault.message, "Switch")) await send("POST", `${root}/login`, { json });
    });
    if (form) location.replace(form.dataset.then);
    else location.reload();
  } catch (fault) {
    complain(form, fault);
  }
}

on("submit", "#sign-out", () => sessionStorage.clear());
addEventListener("hashchange", signIn);
signIn();
