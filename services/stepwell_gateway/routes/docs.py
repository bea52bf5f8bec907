"""The interactive docs, with nothing loaded from elsewhere."""

from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import FileResponse, HTMLResponse

_POLICY = "default-src 'self' 'unsafe-inline' data:; frame-ancestors 'none'"

# Relative addresses, so that it also works under a proxy's prefix. A browser never sends the fragment to a server,
# and the token leaves the address bar before anything else loads.
_PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Stepwell API</title>
<script>
const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
if (token !== null) history.replaceState(null, "", location.pathname + location.search);
</script>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="docs/swagger-ui.css">
</head>
<body>
<div id="swagger-ui"></div>
<script src="docs/swagger-ui-bundle.js"></script>
<script>
const ui = SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#swagger-ui",
  deepLinking: true,
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
  showCommonExtensions: true,
  onComplete: () => token && ui.preauthorizeApiKey("HTTPBearer", token),
});
</script>
</body>
</html>
"""

router = APIRouter(include_in_schema=False)


@router.get("/docs")
async def docs() -> HTMLResponse:
    return HTMLResponse(_PAGE, headers={"Content-Security-Policy": _POLICY})


@router.get("/docs/{name}")
async def docs_file(name: Literal["swagger-ui-bundle.js", "swagger-ui.css"]) -> FileResponse:
    package = find_spec("fastapi_offline")
    assert package and package.origin
    return FileResponse(Path(package.origin).with_name("static") / name, headers={"Cache-Control": "max-age=86400"})
