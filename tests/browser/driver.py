"""Calls the browser service as the registry does, with no gate between."""

import secrets

from stepwell_protocol.browser import WRITES, Order, Page, Reach


class Refused(Exception):
    def __init__(self, error):
        super().__init__(error.message)
        self.type = error.type


class Doubted(Exception):
    pass


class Tab:
    """`await tab.click("Save")` gives the call's value."""

    FIRST = {"open": ["url"], "look": ["search"], "press": ["key"], "wait": ["text"], "scroll": ["direction"]}  # noqa: RUF012
    FIRST |= {"type": ["target", "text"], "select": ["target", "option"], "drag": ["target", "to"]}

    def __init__(self, service, *sites, seconds=15, **settings):
        self.service, self.seconds, self.hidden = service, seconds, ()
        self.page = Page(**{"thread": secrets.token_hex(8), "key": "web", "reach": Reach(sites=sites)} | settings)

    def __getattr__(self, action):
        async def call(*given, password=None, files=None, **args):
            order = self.order(action, dict(zip(self.FIRST.get(action, ["target"]), given, strict=False)) | args)
            order = order.model_copy(update={"password": password, "files": files or {}})
            if action in WRITES:
                self.aimed = self._taken(await self.service.aim(order)).aim
                order = order.model_copy(update={"expected": self.aimed.what, "page": self.page})
            return self._taken(await self.service.perform(order)).value

        return call

    def order(self, action, args):
        return Order(
            page=self.page, id=secrets.token_hex(8), action=action, args=args, seconds=self.seconds, hidden=self.hidden
        )

    async def aim(self, action, pictured=False, **args):
        return self._taken(await self.service.aim(self.order(action, args), pictured)).aim

    def _taken(self, reply):
        self.reply = reply
        if reply.state:
            state = reply.state.model_copy(update={"sign_in": reply.state.sign_in or self.page.state.sign_in})
            self.page = self.page.model_copy(update={"state": state})
        if reply.error:
            raise Refused(reply.error)
        if reply.doubt:
            raise Doubted(reply.doubt)
        return reply
