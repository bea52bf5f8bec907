"""A person's own Chromium, with the extension loaded and its side panel open.

Playwright is attached to the panel alone. In any other tab it would emulate focus, answer dialogs and hold pop-ups
back, and so hide what the extension has to cope with.
"""

import asyncio
import json
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import count

import psutil
from playwright.async_api import async_playwright, expect
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from tests.console.browser import CHROMIUM

_FLAGS = (
    "--headless",
    "--no-sandbox",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--password-store=basic",
    "--remote-debugging-port=0",
    "--window-size=1000,860",
    "--force-device-scale-factor=1.25",
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
)


async def until(holds, seconds=60):
    """What `holds` gives, once that is true."""
    async with asyncio.timeout(seconds):
        while not (value := await found if asyncio.iscoroutine(found := holds()) else found):
            await asyncio.sleep(0.03)
    return value


@asynccontextmanager
async def chrome(folder, extension):
    command = [CHROMIUM, *_FLAGS, f"--user-data-dir={folder}", f"--load-extension={extension}", "about:blank"]
    with (folder / "log").open("w") as log:
        process = psutil.Popen(command, stdout=log, stderr=log)
    try:
        written = folder / "DevToolsActivePort"
        port, path = await until(lambda: written.exists() and len(it := written.read_text().split()) == 2 and it, 60)
        url = f"ws://127.0.0.1:{port}{path}"
        async with connect(url, max_size=None, proxy=None) as socket, async_playwright() as driver:
            expect.set_options(timeout=60_000)
            made = Chrome(url, socket, driver)
            await made.start()
            yield made
            await made.close_panel()
    finally:
        for each in (*process.children(recursive=True), process):
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


class Chrome:
    def __init__(self, url, socket, driver):
        self._url, self._socket, self._driver, self._ids = url, socket, driver, count(1)
        self._turn, self._closing, self.panel, self.errors = asyncio.Lock(), AsyncExitStack(), None, []

    async def start(self):
        worker = await self.target("/worker/main.js")
        self.origin = worker["url"].removesuffix("/worker/main.js")
        # Any page of the extension's has its API, and this one runs nothing of the extension's own.
        await self.send("Target.createTarget", url=f"{self.origin}/manifest.json", background=True)

    async def send(self, method, session=None, **params):
        async with self._turn, asyncio.timeout(30):
            message = {"id": next(self._ids), "method": method, "params": params}
            await self._socket.send(json.dumps(message | ({"sessionId": session} if session else {})))
            while (reply := json.loads(await self._socket.recv())).get("id") != message["id"]:
                pass
        assert "error" not in reply, reply
        return reply["result"]

    async def targets(self, ending):
        return [it for it in (await self.send("Target.getTargets"))["targetInfos"] if it["url"].endswith(ending)]

    async def target(self, ending):
        return (await until(lambda: self.targets(ending)))[0]

    @asynccontextmanager
    async def attached(self, ending):
        target = (await self.target(ending))["targetId"]
        session = (await self.send("Target.attachToTarget", targetId=target, flatten=True))["sessionId"]
        yield session
        with suppress(AssertionError):
            await self.send("Target.detachFromTarget", sessionId=session)

    async def run(self, ending, script):
        """In the tab or the worker whose URL ends so, as if on a click of the user's."""
        async with self.attached(ending) as session:
            how = {"awaitPromise": True, "returnByValue": True, "userGesture": True}
            reply = await self.send("Runtime.evaluate", session, expression=script, **how)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    async def api(self, script):
        return await self.run("/manifest.json", f"(async () => {{ {script} }})()")

    async def allow(self, host):
        """As a user does in the extension's settings. Chrome's own prompt cannot be answered here."""
        target = await self.send("Target.createTarget", url="chrome://extensions/", background=True)
        await until(lambda: self.run("chrome://extensions/", "Boolean(chrome.developerPrivate)"))
        name = self.origin.rpartition("/")[2]
        await self.run("chrome://extensions/", f"chrome.developerPrivate.addHostPermission('{name}', '{host}')")
        await self.send("Target.closeTarget", **target)

    async def open(self, url):
        """Its tab's id."""
        made = await self.api(f"return (await chrome.tabs.create({{url: '{url}'}})).id")
        await until(lambda: self.api(f"return (await chrome.tabs.get({made})).status === 'complete'"))
        return made

    async def visit(self, tab):
        await self.api(f"await chrome.tabs.update({tab}, {{active: true}})")

    async def urls(self):
        return await self.api("return (await chrome.tabs.query({url: 'http://*/*'})).map((it) => it.url)")

    async def rules(self):
        return await self.api("return chrome.declarativeNetRequest.getSessionRules()")

    async def is_free(self):
        """No rule is left, and no web page is being debugged."""
        targets = await self.api("return chrome.debugger.getTargets()")
        return not await self.rules() and not any(it["attached"] and it["url"].startswith("http") for it in targets)

    async def crash(self):
        """Kills the process that holds the panel and the worker."""
        for each in (await self.send("SystemInfo.getProcessInfo"))["processInfo"]:
            with suppress(psutil.NoSuchProcess):
                if "--extension-process" in " ".join((process := psutil.Process(each["id"])).cmdline()):
                    process.kill()

    async def open_panel(self):
        window = await self.api("return (await chrome.windows.getCurrent()).id")
        await self.api(f"await chrome.sidePanel.open({{windowId: {window}}})")
        self._target = (await self.target("/panel.html"))["targetId"]
        server = await self._closing.enter_async_context(serve(self._narrowed, "127.0.0.1", 0, max_size=None))
        url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        browser = await self._driver.chromium.connect_over_cdp(url, no_defaults=True)
        self._closing.push_async_callback(browser.close)
        [self.panel] = browser.contexts[0].pages
        self.panel.set_default_timeout(90_000)
        self.panel.on("pageerror", lambda error: self.errors.append(error.stack))
        await self.panel.locator("main:visible").wait_for()
        return self.panel

    async def close_panel(self):
        if self.panel:
            self.panel = None
            await self._closing.aclose()
            await self.run("/panel.html", "setTimeout(close)")

            async def is_gone():
                return not await self.targets("/panel.html")

            await until(is_gone)

    async def _narrowed(self, near):
        async with connect(self._url, max_size=None, proxy=None) as far:

            async def back():
                with suppress(ConnectionClosed):
                    async for text in far:
                        await near.send(text)

            carrying = asyncio.create_task(back())
            with suppress(ConnectionClosed):
                async for text in near:
                    if (message := json.loads(text))["method"] == "Target.setAutoAttach" and "sessionId" not in message:
                        params = {"targetId": self._target, "flatten": True}
                        message |= {"method": "Target.attachToTarget", "params": params}
                    await far.send(json.dumps(message))
            carrying.cancel()
