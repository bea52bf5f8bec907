"""Writes the README's picture, and each screen at both widths and in both themes to .screens/. Takes names or globs."""

import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

from tests.console.browser import DESKTOP, PHONE, chromium, tab
from tests.console.showcase import EMPTY, SCREENS, open_screen, showcase
from tests.outside import Model
from tests.servers import Single

ROOT = Path(__file__).parents[2]
HIDDEN_HEIGHTS = "all => all.map(it => it.scrollHeight - it.clientHeight)"
LOOKS = {"desktop": DESKTOP, "phone": PHONE, "dark": DESKTOP | {"color_scheme": "dark"}}


def shoot(browser, server, token, screens):
    for look, options in LOOKS.items():
        page = tab(browser, server.url, token, **options)
        for name, screen in screens.items():
            if any(fnmatch(f"{name}.{look}", each) for each in sys.argv[1:] or ["*"]):
                page.set_viewport_size(size := options["viewport"])
                open_screen(page, *screen)
                # The page scrolls within its frame, so the window is made as tall as that.
                more = max(page.locator("main, .editor").evaluate_all(HIDDEN_HEIGHTS))
                page.set_viewport_size(size | {"height": size["height"] + more * (len(screen) == 1 or "run" in name)})
                page.screenshot(path=ROOT / ".screens" / f"{name}.{look}.png")
        assert not page.errors, page.errors


def main():
    with tempfile.TemporaryDirectory() as folder, Model() as model, chromium() as browser:
        with Single(Path(folder) / "empty") as server:
            shoot(browser, server, server.token, EMPTY)
        with Single(Path(folder) / "full", model.env) as server, showcase(server, model) as shown:
            try:
                page = tab(
                    browser, server.url, shown.token, viewport={"width": 1280, "height": 965}, device_scale_factor=1.5
                )
                open_screen(page, *shown.screen("chat")).screenshot(path=ROOT / "docs" / "console.png")
                shoot(browser, server, shown.token, {name: shown.screen(name) for name in SCREENS})
            except Exception:
                print(server.logs()[-3000:])
                raise


if __name__ == "__main__":
    main()
