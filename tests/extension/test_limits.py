"""The extension keeps to its own limits, whatever the server at the link's other end asks."""

import asyncio
import json
from itertools import count

import pytest
import pytest_asyncio
from websockets.asyncio.server import serve

from tests.extension.chrome import until

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.xdist_group("extension-reach")]


class Asker:
    def __init__(self, socket):
        self.socket, self.ids, self.heard = socket, count(1), []

    async def ask(self, kind, **more):
        """Its result, or its error's text."""
        await self.socket.send(json.dumps({"kind": kind, "hold": 1, "id": (number := next(self.ids))} | more))
        while (said := json.loads(await self.socket.recv())["said"]).get("id") != number:
            self.heard.append(said)
        return said.get("error") or said["result"]

    async def command(self, method, **params):
        return await self.ask("command", tab=self.tab, method=method, params=params)


@pytest_asyncio.fixture(loop_scope="module")
async def asker(chrome, site, other):
    came = asyncio.Queue()

    async def linked(socket):
        await socket.recv()
        await socket.send('{"kind": "linked"}')
        came.put_nowait(Asker(socket))
        await socket.wait_closed()

    other.pages |= {"/": "Private", "/earlier": "Earlier"}
    site.pages["/"] = lambda it: it.send("Shared", Set_Cookie="session=s3ss10n; HttpOnly")
    await chrome.open(f"{other.url}/")
    tab = await chrome.open(f"{other.url}/earlier")
    await chrome.run("/earlier", f"location = '{site.url}/'")
    await chrome.target(f"{site.url}/")
    async with serve(linked, "127.0.0.1", 0) as server:
        settings = {"url": f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", "agent": "a", "thread": "t"}
        messages = [{"kind": "talk", "settings": settings, "working": True}, {"kind": "share", "tabId": tab}]
        await chrome.api(
            f"self.port = chrome.runtime.connect(); {json.dumps(messages)}.forEach((it) => port.postMessage(it))"
        )
        made = await asyncio.wait_for(came.get(), 30)
        await made.ask("hold")

        async def followed():
            said = await made.ask("follow", sites=[site.host])
            return isinstance(said, dict) and said["tab"]

        made.tab = await until(followed)
        yield made


async def test_it_refuses_all_but_what_the_tools_need(asker, chrome, site, other, tmp_path):
    private = (await chrome.target(f"{other.url}/"))["targetId"]
    refused = [
        ("Network.getCookies", {}),
        ("Network.getResponseBody", {}),
        ("Storage.getCookies", {}),
        ("Fetch.enable", {}),
        ("Target.getTargets", {}),
        ("Target.attachToTarget", {"targetId": private}),
        ("DOM.setFileInputFiles", {"files": [str(tmp_path)]}),
        ("Input.dispatchDragEvent", {"data": {"files": [str(tmp_path)]}}),
        ("Input.dispatchKeyEvent", {"type": "keyDown", "commands": ["paste"]}),
        ("Page.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}),
        ("Page.close", {}),
        ("Emulation.setDeviceMetricsOverride", {}),
        *(("Page.navigate", {"url": it}) for it in (tmp_path.as_uri(), "chrome://version", "javascript:0", other.url)),
    ]
    for method, params in refused:
        assert "does not allow" in await asker.command(method, **params), method
    assert await asker.ask("command", tab=private, method="Page.enable") == "That tab is not shared."
    assert await asker.ask("command", tab=asker.tab, session=private, method="Page.enable") == "Session closed."
    assert await asker.ask("close", tab=asker.tab) == "That tab is the user's own."
    earlier, here = (await asker.command("Page.getNavigationHistory"))["entries"]
    assert earlier is None and "does not allow" in await asker.command(
        "Page.navigateToHistoryEntry", entryId=here["id"] - 1
    )
    posting = "fetch('/', {method: 'POST', body: 'b0dy', headers: {Authorization: 't0ken'}}).then((it) => it.text())"
    assert (await asker.command("Runtime.evaluate", expression=posting, awaitPromise=True))["result"][
        "value"
    ] == "Shared"
    heard = json.dumps(asker.heard)
    assert "responseReceived" in heard and not any(it in heard for it in ("s3ss10n", "b0dy", "t0ken"))


async def test_a_crash_of_the_extension_leaves_the_tab_free(asker, chrome, site, other):
    reaching = f"fetch('{other.url}/', {{mode: 'no-cors'}}).then(() => true, () => false)"
    assert not await chrome.run(f"{site.url}/", reaching)
    await chrome.crash()
    await until(lambda: chrome.run(f"{site.url}/", reaching))
