"""The web console. It is a client of the REST API, which it calls in this process with its visitor's token."""

from fastapi import FastAPI

from stepwell_gateway.console import assets, signing_in
from stepwell_gateway.console.pages import agents, approvals, belongings, chat, evaluations, hosts, runs, settings
from stepwell_gateway.console.passage import Passage
from stepwell_gateway.console.visits import unknown_page


def mount(app: FastAPI) -> None:
    app.add_middleware(Passage)
    app.add_exception_handler(404, unknown_page)
    for routes in (assets, signing_in, chat, approvals, runs, hosts, agents, belongings, evaluations, settings):
        app.include_router(routes.router, include_in_schema=False)
