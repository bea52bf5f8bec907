"""The operator's `platform.yaml`."""

from typing import Annotated, TypeAlias

from pydantic import Field, field_validator

from stepwell_protocol.api import TenantName
from stepwell_protocol.issuers import Issuer
from stepwell_protocol.permits import Permits
from stepwell_protocol.receivers import Label, Webhook
from stepwell_protocol.rules import Allowed, Rules
from stepwell_protocol.sections import NUMBER, Count, Section

Days: TypeAlias = Annotated[float, Field(gt=0, le=10**6), NUMBER]


class Quotas(Section):
    body_bytes: Count = 20_000_000
    """Room for all the images that a task may have."""
    input_characters: Count = 200_000
    requests_per_minute: Count = 12_000
    """For each user."""
    concurrent_runs: Count = 1_000
    """For each tenant."""


class Tenant(Permits, Rules):
    allow: Allowed = None
    own_runs: bool = True
    """False keeps people from deciding for their own runs, whatever an agent's config says."""
    limits: Quotas = Field(default_factory=Quotas)
    retention_days: Days | None = None
    webhooks: dict[Label, Webhook] = Field(default_factory=dict)


class Platform(Section):
    oidc: dict[Label, Issuer] = Field(default_factory=dict)
    limits: Quotas = Field(default_factory=Quotas)
    retention_days: Days | None = None
    stored_settings: bool = True
    """False makes this file the only place for hosts, secrets and models. What the operator has stored is ignored."""
    tenants: dict[TenantName, Tenant] = Field(default_factory=dict)

    @field_validator("oidc")
    @classmethod
    def _each_once(cls, given: dict[str, Issuer]) -> dict[str, Issuer]:
        if len({each.issuer for each in given.values()}) < len(given):
            raise ValueError("two entries have the same `issuer`, and should be one")
        return given

    def tenant(self, name: str) -> Tenant:
        """One that is not listed may name nothing."""
        return self.tenants.get(name) or Tenant()

    def limits_of(self, tenant: str) -> Quotas:
        own = self.tenant(tenant).limits
        return self.limits.model_copy(update={name: getattr(own, name) for name in own.model_fields_set})

    def retention_of(self, tenant: str) -> float | None:
        """In days. None is for ever, which a tenant gets by saying `null`, whatever the default."""
        own = self.tenant(tenant)
        return own.retention_days if "retention_days" in own.model_fields_set else self.retention_days
