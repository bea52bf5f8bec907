"""Runs before a service, to make the files that a template cannot: their inputs are in the operator's Secrets."""

import json
import os
import re
import ssl
import sys
from pathlib import Path
from urllib.parse import quote


def trust(private: Path, folder: Path) -> None:
    """SSL_CERT_FILE replaces the public authorities, so the file that it names has to hold them too."""
    try:
        ssl.create_default_context(cafile=private)
    except OSError:
        sys.exit("privateCA holds no PEM certificate. Correct its Secret or ConfigMap, or privateCA.key.")
    public = Path(os.environ["PUBLIC_CA"]).read_bytes()
    (folder / "private-ca.pem").write_bytes(private.read_bytes())
    (folder / "ca.pem").write_bytes(public + b"\n" + private.read_bytes())
    # Chromium reads no such variable, but takes authorities from a policy.
    bodies = re.findall(r"BEGIN CERTIFICATE-----([^-]+)", private.read_text("latin-1"))
    (folder / "chromium").mkdir(exist_ok=True)
    policy = {"CACertificates": ["".join(each.split()) for each in bodies]}
    (folder / "chromium" / "authorities.json").write_text(json.dumps(policy))


def address_redis(password: str, folder: Path) -> None:
    (folder / "redis-url").write_text(f"redis://:{quote(password, safe='')}@{os.environ['REDIS_HOST']}:6379/0")


if __name__ == "__main__":
    if "PRIVATE_CA" in os.environ:
        trust(Path(os.environ["PRIVATE_CA"]), Path(sys.argv[1]))
    if "REDIS_HOST" in os.environ:
        if not os.environ["REDIS_PASSWORD"]:
            sys.exit("The password of the bundled Redis is empty. Correct the Secret in secrets.redisPassword.")
        address_redis(os.environ["REDIS_PASSWORD"], Path(sys.argv[1]))
