"""Downloads a document."""

import asyncio
import mimetypes

import httpx2

from stepwell_chassis import http
from stepwell_chassis.egress import Egress
from stepwell_protocol.errors import Unreadable
from stepwell_protocol.files import MEGABYTE
from stepwell_protocol.knowledge import too_large
from stepwell_protocol.permits import Permits

SECONDS = 120
REDIRECTS = 5


async def fetch(url: str, name: str, megabytes: int, permits: Permits | None) -> tuple[bytes, str]:
    """Its content, and the suffix that its media type has. With `permits`, each hop must be among their hosts."""
    egress = Egress(permits.hosts, permits.networks, permits.proxy) if permits else None
    try:
        async with asyncio.timeout(SECONDS), http.new_client(SECONDS, egress=egress) as client:
            request = client.build_request("GET", url)
            for _ in range(REDIRECTS + 1):
                reply = await client.send(request, stream=True)
                if reply.status_code == 200:
                    kind = reply.headers.get("content-type", "").partition(";")[0].strip()
                    return await http.body(reply, megabytes * MEGABYTE), mimetypes.guess_extension(kind) or ""
                await reply.aclose()
                if reply.next_request is None:
                    raise Unreadable(f"{name}: its server answers {reply.status_code}. Check the URL.")
                request = reply.next_request
        raise Unreadable(f"{name}: its server redirects more than {REDIRECTS} times. Give the URL that it ends at.")
    except http.TooLarge:
        raise too_large(name, megabytes) from None
    except http.Refused as error:
        raise Unreadable(f"{name}: {error}") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
        # Not the error's own words, which may quote a URL's query.
        raise Unreadable(f"{name}: it cannot be downloaded ({type(error).__name__}). Check the URL.") from None
