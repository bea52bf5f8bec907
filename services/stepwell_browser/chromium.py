"""The one Chromium of a process, started when it is first needed and again after it has ended."""

import asyncio
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Browser, BrowserContext, Error, Playwright, async_playwright

from stepwell_protocol.base import Json
from stepwell_protocol.browser import BrowserUnavailable
from stepwell_protocol.errors import BadConfig

WIDTH, HEIGHT = 1280, 800

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge", "chrome", "msedge")
_ELSEWHERE = (
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "C:/Program Files/Google/Chrome/Application/chrome.exe",
    "C:/Program Files (x86)/Microsoft/Edge/Application/msedge.exe",
)
# Nothing may leave but through a context's proxy: no lookup, no UDP, and none of Chromium's own requests.
_CLOSED = (
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-quic",
    "--autofill-server-url=none",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_PASSED = ("PATH", "HOME", "TMP", "TEMP", "LANG", "LC_", "TZ", "XDG_", "FONTCONFIG_", "SYSTEMROOT", "LOCALAPPDATA")
# A closed shadow root shows on the screen like any other.
_OPEN_ROOTS = """((attach) => {
  Element.prototype.attachShadow = function (options) { return attach.call(this, {...options, mode: "open"}); };
})(Element.prototype.attachShadow);"""


class Chromium:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._driver: Playwright | None = None
        self._browser: Browser | None = None
        self._starting = asyncio.Lock()
        self.starts = 0

    @property
    def program(self) -> str:
        if given := self._env.get("STEPWELL_CHROMIUM", "").strip():
            if found := shutil.which(os.path.expanduser(given)):
                return found
            raise BrowserUnavailable("STEPWELL_CHROMIUM names no program. Give the path of Chromium, Chrome or Edge.")
        if found := next(filter(None, map(shutil.which, _NAMES)), None):
            return found
        if found := next((each for each in _ELSEWHERE if Path(each).exists()), None):
            return found
        raise BrowserUnavailable(
            "No Chromium is on PATH. Install it, or Chrome, or give its path in STEPWELL_CHROMIUM."
        )

    async def started(self) -> Browser:
        async with self._starting:
            if self._browser is None or not self._browser.is_connected():
                self._browser = await self._launch()
                self.starts += 1
            return self._browser

    async def context(self, proxy: str, sign_in: Json) -> BrowserContext:
        try:
            return await self._context(proxy, sign_in)
        except Exception:
            # Its end may not have been noticed yet.
            if self._browser is None or await self._is_alive(self._browser):
                raise
        await self.rest()
        return await self._context(proxy, sign_in)

    async def _is_alive(self, browser: Browser) -> bool:
        with suppress(Exception):
            await (await asyncio.wait_for(browser.new_browser_cdp_session(), 10)).detach()
            return True
        return False

    async def _context(self, proxy: str, sign_in: Json) -> BrowserContext:
        context = await (await self.started()).new_context(
            viewport={"width": WIDTH, "height": HEIGHT},
            proxy={"server": proxy, "bypass": "<-loopback>"},
            storage_state=sign_in,
        )
        await context.add_init_script(_OPEN_ROOTS)
        return context

    async def rest(self) -> None:
        """End Chromium, which has no page left."""
        async with self._starting:
            browser, self._browser = self._browser, None
            with suppress(Exception):
                await asyncio.wait_for(browser.close(), 10) if browser else None

    async def aclose(self) -> None:
        await self.rest()
        await self._stop_driver()

    async def _driving(self) -> Playwright:
        if self._driver:
            try:
                async with asyncio.timeout(5):
                    await (await self._driver.request.new_context()).dispose()
            except Exception:  # noqa: BLE001 - a driver that has died raises no error of Playwright's own
                await self._stop_driver()
        self._driver = self._driver or await async_playwright().start()
        return self._driver

    async def _stop_driver(self) -> None:
        driver, self._driver = self._driver, None
        with suppress(Exception):
            await asyncio.wait_for(driver.stop(), 10) if driver else None

    async def _launch(self) -> Browser:
        program, sandboxed = self.program, self._is_sandboxed()
        env: dict[str, str | float | bool] = {key: it for key, it in os.environ.items() if key.startswith(_PASSED)}
        try:
            return await (await self._driving()).chromium.launch(
                executable_path=program,
                args=_CLOSED,
                env=env,
                chromium_sandbox=sandboxed,
                handle_sigint=False,
                handle_sigterm=False,
                timeout=60_000,
            )
        except Error as error:
            if sandboxed and "sandbox" in str(error).partition("<launched>")[2]:
                raise BrowserUnavailable(
                    "Chromium cannot set up its sandbox here. Allow user namespaces, or, in a container that holds "
                    "nothing else, set STEPWELL_CHROMIUM_SANDBOX=off."
                ) from None
            said = str(error).splitlines()[0].partition(": ")[2]
            raise BrowserUnavailable(f"Chromium does not start ({said}). Check it, and STEPWELL_CHROMIUM.") from None

    def _is_sandboxed(self) -> bool:
        if (given := self._env.get("STEPWELL_CHROMIUM_SANDBOX", "").strip().lower() or "on") not in ("on", "off"):
            raise BadConfig("STEPWELL_CHROMIUM_SANDBOX must be on or off. Correct it.")
        # Chromium has none for root.
        return given == "on" and not (hasattr(os, "geteuid") and os.geteuid() == 0)
