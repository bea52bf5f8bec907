"""A sales page that has no API: a list of the quarter's focus accounts, and a form that adds to it."""

from dataclasses import dataclass
from html import escape
from urllib.parse import parse_qsl

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

REGIONS = ("north", "east", "south", "west")

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Focus accounts</title>
<link rel="icon" href="data:,">
<style>
  body {{ font: 16px system-ui, sans-serif; color: #1c2330; max-width: 46rem; margin: 3rem auto; padding: 0 1rem }}
  table {{ width: 100%; border-collapse: collapse; margin: 1.5rem 0 2rem }}
  th, td {{ text-align: left; padding: .5rem; border-bottom: 1px solid #d5d9e0 }}
  form {{ display: flex; flex-wrap: wrap; gap: 1rem; align-items: end }}
  label {{ display: grid; gap: .25rem }}
  input, select, button {{ font: inherit; padding: .45rem .6rem; border: 1px solid #8a93a3; border-radius: 6px }}
  input {{ width: 10rem }}
  button {{ background: #1f5fd1; border-color: #1f5fd1; color: white; cursor: pointer }}
</style>
<h1>Focus accounts</h1>
<table><tr><th>Account<th>Region<th>Revenue</tr>{rows}</table>
<form method="post">
  <label>Name <input name="name" required></label>
  <label>Region <select name="region" required><option></option>{regions}</select></label>
  <label>Revenue <input name="revenue" type="number" min="0" required></label>
  <button>Add account</button>
</form>
</html>"""


@dataclass(frozen=True)
class Focus:
    name: str
    region: str
    revenue: int


def usual() -> list[Focus]:
    return [Focus("Fathom Marine", "north", 1_570_000), Focus("Basalt Labs", "west", 1_265_000)]


def create_app(focus: list[Focus]) -> FastAPI:
    app = FastAPI(title="Sales", openapi_url=None)

    @app.get("/")
    async def show() -> Response:
        rows = "".join(f"<tr><td>{escape(it.name)}<td>{it.region}<td>{it.revenue:,}</tr>" for it in focus)
        return HTMLResponse(_PAGE.format(rows=rows, regions="".join(f"<option>{each}" for each in REGIONS)))

    @app.post("/")
    async def add(request: Request) -> Response:
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        if not (form.get("name") and form.get("region") in REGIONS and form.get("revenue", "").isdecimal()):
            return HTMLResponse("<h1>Give a name, a region and a whole number</h1>", 422)
        focus.append(Focus(form["name"], form["region"], int(form["revenue"])))
        return RedirectResponse("./", 303)

    return app
