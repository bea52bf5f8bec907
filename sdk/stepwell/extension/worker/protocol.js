// The part of the DevTools protocol that a server may use in a shared tab, and the part of it that it hears.

const names = (domains) => Object.entries(domains).flatMap(([domain, own]) => own.split(/\s+/).map((it) => `${domain}.${it}`));

const AS_GIVEN = new Set(names({
  DOM: "describeNode getBoxModel getContentQuads getFrameOwner resolveNode scrollIntoViewIfNeeded",
  Input: "dispatchMouseEvent insertText setInterceptDrags",
  Inspector: "enable",
  Page: `addScriptToEvaluateOnNewDocument enable getFrameTree getLayoutMetrics handleJavaScriptDialog
    setInterceptFileChooserDialog setLifecycleEventsEnabled`,
  Runtime: "callFunctionOn enable evaluate getProperties releaseObject runIfWaitingForDebugger",
  Target: "detachFromTarget",
}));

const HEARD = new Set(names({
  Input: "dragIntercepted",
  Inspector: "targetCrashed workerScriptLoaded",
  Network: "loadingFailed loadingFinished requestServedFromCache",
  Page: `fileChooserOpened frameAttached frameDetached frameNavigated frameRequestedNavigation javascriptDialogClosed
    javascriptDialogOpening lifecycleEvent navigatedWithinDocument windowOpen`,
  Runtime: "executionContextCreated executionContextDestroyed executionContextsCleared",
  Target: "attachedToTarget detachedFromTarget",
}));

export const CHILDREN = ["iframe", "worker"];
const [CONTROL_OR_META, SHIFT] = [2 | 4, 8];

export class Refusal extends Error {}

function refuse(what) {
  throw new Refusal(`The extension does not allow ${what}.`);
}

/** Makes one command with `send`, or refuses it. Most are sent before this returns, and so stay in order. */
export function perform(method, params, send, sites) {
  if (AS_GIVEN.has(method)) return send(method, params);
  switch (method) {
    case "Network.enable":
      return send(method, { maxPostDataSize: 1 });
    case "Target.setAutoAttach": {
      const filter = CHILDREN.map((type) => ({ type }));
      return send(method, { autoAttach: true, waitForDebuggerOnStart: true, flatten: true, filter });
    }
    case "Page.createIsolatedWorld":
      return send(method, { frameId: params.frameId, worldName: params.worldName });
    case "Page.navigate":
      return sites.cover(params.url) ? send(method, { url: params.url, frameId: params.frameId }) : refuse("that address");
    case "Page.getNavigationHistory":
      return history(send, sites);
    case "Page.navigateToHistoryEntry":
      return history(send, sites).then(({ entries }) =>
        entries.some((each) => each?.id === params.entryId) ? send(method, params) : refuse("that address"));
    case "Page.captureScreenshot":
      return screenshot(send, params);
    case "Input.dispatchDragEvent":
      return params.data?.files?.length ? refuse("files") : send(method, params);
    case "Input.dispatchKeyEvent":
      // Without a native code, a key never reaches the browser's own shortcuts.
      return usesClipboard(params) ? refuse("the clipboard") : send(method, { ...params, nativeVirtualKeyCode: undefined });
    default:
      return refuse(method);
  }
}

/** An event's parameters, with no header and no body; or null for one that is not passed on. */
export function heard(method, params) {
  const response = (it) => it && { ...it, headers: {}, headersText: undefined, requestHeaders: undefined, requestHeadersText: undefined };
  if (method === "Network.requestWillBeSent") {
    const request = { url: params.request.url, urlFragment: params.request.urlFragment, method: params.request.method, headers: {} };
    return { ...params, request, redirectResponse: response(params.redirectResponse), redirectHasExtraInfo: false };
  }
  if (method === "Network.responseReceived") return { ...params, response: response(params.response), hasExtraInfo: false };
  return HEARD.has(method) ? params : null;
}

function usesClipboard({ modifiers = 0, windowsVirtualKeyCode: code, commands = [] }) {
  const [c, v, x, insert, del] = [67, 86, 88, 45, 46];
  return (modifiers & CONTROL_OR_META && [c, v, x, insert].includes(code))
    || (modifiers & SHIFT && [insert, del].includes(code))
    || commands.some((each) => /^(copy|cut|paste)/i.test(each));
}

/** Where else the user has been in that tab is not told. */
async function history(send, sites) {
  const { currentIndex, entries } = await send("Page.getNavigationHistory");
  return { currentIndex, entries: entries.map(({ id, url }) => (sites.cover(url) ? { id } : null)) };
}

/** Chrome would resize the tab for a moment to clip or to scale a picture. */
async function screenshot(send, { format, quality, clip }) {
  const taken = await send("Page.captureScreenshot", { format, quality });
  const picture = await createImageBitmap(new Blob([Uint8Array.from(atob(taken.data), (it) => it.charCodeAt(0))]));
  const scale = clip?.width ? clip.width / picture.width : 1;
  if (scale > 0.99) return taken;
  const canvas = new OffscreenCanvas(Math.round(picture.width * scale), Math.round(picture.height * scale));
  const pen = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
  pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
  const smaller = await canvas.convertToBlob({ type: `image/${format ?? "png"}`, quality: (quality ?? 80) / 100 });
  const reader = new FileReader();
  await new Promise((onloadend) => Object.assign(reader, { onloadend }).readAsDataURL(smaller));
  return { data: reader.result.split("base64,")[1] };
}
