"""MiniWoB++'s pages on loopback, each seeded and made to report its reward."""

import json
import mimetypes
import secrets
from concurrent.futures import Future
from pathlib import Path

from tests.browser.sites import Site

HTML = Path(__file__).parents[2] / ".miniwob" / "miniwob" / "html"
EPISODE_SECONDS = 600
"""The pages give a person 10 to 30."""

_ADDED = """<script>
(({ startEpisodeReal, endEpisode }) => {
  core.startEpisodeReal = () => {
    Math.seedrandom(%(seed)s);
    core.EPISODE_MAX_TIME = %(milliseconds)d;
    startEpisodeReal();
  };
  core.endEpisode = (...given) => {
    const isFirst = core.EP_TIMER !== null;
    endEpisode(...given);
    if (isFirst) navigator.sendBeacon(%(address)s, WOB_RAW_REWARD_GLOBAL);
  };
})(core);
</script>"""


def all_tasks() -> list[str]:
    return sorted(each.stem for each in (HTML / "miniwob").glob("*.html"))


class Pages(Site):
    def episode(self, task: str, seed: int) -> tuple[str, Future[float]]:
        """Its URL, which does not tell the seed, and the first raw reward that its page gives."""
        name, reward = secrets.token_hex(6), Future[float]()
        given = {"seed": json.dumps(str(seed)), "address": json.dumps(f"/rewards/{name}")}
        added = _ADDED % (given | {"milliseconds": EPISODE_SECONDS * 1000})
        html = (HTML / "miniwob" / f"{task}.html").read_bytes() + added.encode()

        def rewarded(exchange) -> None:
            if not reward.done():
                reward.set_result(float(exchange.body))
            exchange.send()

        self.pages |= {f"/miniwob/{name}.html": lambda it: it.send(html), f"/rewards/{name}": rewarded}
        return f"{self.url}/miniwob/{name}.html", reward

    def answer(self, exchange) -> None:
        file = (HTML / exchange.path.partition("?")[0].lstrip("/")).resolve()
        if file.is_relative_to(HTML.resolve()) and file.is_file():
            return exchange.send(file.read_bytes(), Content_Type=mimetypes.guess_type(file)[0] or "text/plain")
        return super().answer(exchange)
