"""Secrets that have to wait in the database. They are sealed with a key that it lacks."""

import base64
import os
from typing import TYPE_CHECKING

from stepwell_store.transaction import Tx

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES = 12


def sealed(tx: Tx, secret: str, *purpose: str) -> str:
    nonce = os.urandom(_NONCE_BYTES)
    return base64.b64encode(nonce + _cipher(tx, purpose).encrypt(nonce, secret.encode(), None)).decode()


def opened(tx: Tx, stored: str | None, *purpose: str) -> str | None:
    """One that was sealed for another purpose, or with another key, is as good as absent."""
    if not stored:
        return None
    from cryptography.exceptions import InvalidTag

    try:
        data = base64.b64decode(stored)
        return _cipher(tx, purpose).decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None).decode()
    except (InvalidTag, ValueError):
        return None


def _cipher(tx: Tx, purpose: tuple[str, ...]) -> "AESGCM":
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    return AESGCM(bytes.fromhex(tx.sign(*purpose)))
