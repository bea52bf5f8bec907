"""Web sites on loopback, whose pages a test writes."""

import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from ssl import SSLError
from urllib.parse import parse_qsl

from tests.outside import Server


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.answer(self)

    do_POST = do_GET

    def send(self, body="", status=200, **headers):
        data = body if isinstance(body, bytes) else body.encode()
        self.send_response(status)
        usual = {"Content_Type": "text/html; charset=utf-8", "Content_Length": len(data)}
        for name, value in (usual | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


class Site(Server):
    """Each of `pages`, by its path, is HTML or a function of the exchange. Any other POST gets a page of thanks."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _Exchange
        self.host = self.url.removeprefix("http://")
        self.pages, self.requests, self.posts, self.connections = {}, [], [], 0

    def verify_request(self, request, address):
        self.connections += 1
        return True

    def finish_request(self, request, address):
        with suppress(SSLError):
            super().finish_request(request, address)

    def answer(self, exchange):
        path = exchange.path.partition("?")[0]
        self.requests.append(exchange.path)
        if exchange.command == "POST":
            self.posts.append(dict(parse_qsl(exchange.body.decode(errors="replace"))))
        page = self.pages.get(path, "<h1>Thank you</h1>" if exchange.command == "POST" else None)
        if callable(page):
            return page(exchange)
        return exchange.send("<h1>Not found</h1>", 404) if page is None else exchange.send(f"<!doctype html>{page}")


def redirect(url):
    return lambda exchange: exchange.send("", 302, Location=url)


def slowly(seconds, body):
    return lambda exchange: (time.sleep(seconds), exchange.send(body))


def dropped(exchange):
    exchange.close_connection = True


def table_of(rows):
    cells = "".join(
        f"<tr><td>{n}</td><td>Customer {n}</td><td>c{n}@example.com</td><td>{n * 137 % 9973:,}.50</td>"
        f"<td><button onclick=\"document.querySelector('h1').textContent = 'Editing {n}'\">Edit</button></td></tr>"
        for n in range(1, rows + 1)
    )
    head = "<tr><th>Id</th><th>Name</th><th>Email</th><th>Balance</th><th></th></tr>"
    return f"<title>Customers</title><h1>Customers</h1><table><thead>{head}</thead><tbody>{cells}</tbody></table>"


CHECKOUT = """<title>Checkout</title><h1>Checkout</h1><p>Total: <span id=total>12.00</span></p>
<form method=post action=/paid><label>Name <input name=name></label> <button id=pay>Pay now</button></form>
<script>setInterval(async () => eval(await (await fetch('/script')).text()), 100)</script>"""
"""It runs whatever the site has at /script, which is how a test changes a page that is waiting."""
