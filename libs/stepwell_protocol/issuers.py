"""Whose OIDC tokens the gateway takes, and what their groups may do."""

import re
from typing import Annotated, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from stepwell_protocol.api import Role, TenantName
from stepwell_protocol.sections import REFERENCE, Section, Text

_PROTECTED = re.compile(r"https://[^\s/@]+(/\S*)?|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/\S*)?")
_ONE_OR_MORE = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])


def protected(url: str) -> str:
    """Whoever can alter what comes from this URL can be any user."""
    if not _PROTECTED.fullmatch(url):
        raise ValueError("it should be an https URL, or an http one on localhost")
    return url


ProtectedUrl: TypeAlias = Annotated[Text, AfterValidator(protected)]


Reference: TypeAlias = Annotated[Text, StringConstraints(pattern=REFERENCE)]


class Grant(Section):
    tenant: TenantName
    roles: Annotated[tuple[Role, ...], Field(min_length=1)]


class Issuer(Section):
    issuer: ProtectedUrl
    """Exactly as its tokens' `iss` has it."""
    audience: Annotated[tuple[Text, ...], Field(min_length=1), _ONE_OR_MORE]
    jwks_url: ProtectedUrl | None = None
    """Found by discovery, unless it is given."""
    ca: Text | None = None
    user_claim: Text = "sub"
    groups_claim: Text = "groups"
    groups: dict[str, Annotated[tuple[Grant, ...], _ONE_OR_MORE]]
    client_id: Text | None = None
    """With this, the console offers to sign in there."""
    client_secret: Reference | None = None
    scopes: Annotated[tuple[Text, ...], _ONE_OR_MORE] = ("openid", "profile", "email")
