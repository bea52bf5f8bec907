"""The operator's limits on requests and runs. Each refusal names its limit, and is counted."""

import math
from contextlib import suppress

from stepwell_chassis.platform import PlatformFile
from stepwell_chassis.tally import Tally
from stepwell_chassis.telemetry.metrics import REFUSALS, Meter
from stepwell_protocol.errors import Outage, StepwellError, Throttled, TooLarge
from stepwell_protocol.platform import Platform, Quotas
from stepwell_store import admission
from stepwell_store.transaction import Tx


class _Later(Throttled):
    def __init__(self, message: str, seconds: int = 1) -> None:
        super().__init__(message)
        self.headers = {"Retry-After": str(seconds)}


class Limits:
    def __init__(self, platform: PlatformFile, tally: Tally, meter: Meter) -> None:
        self._file, self._tally, self._sound = platform, tally, platform.written()
        self._meter = meter
        for limit in Quotas.model_fields:
            meter.record(REFUSALS, 0, limit)

    def largest_body(self) -> int:
        """What any tenant may send, since whose a body is cannot be known until it has been read."""
        platform = self._platform()
        own = [each.limits for each in platform.tenants.values() if "body_bytes" in each.limits.model_fields_set]
        return max(each.body_bytes for each in (platform.limits, *own))

    def check_body(self, size: int, most: int) -> None:
        if size > most:
            raise self._counted(
                "body_bytes", TooLarge(f"The body is over the limit `body_bytes` of {most}. Send less.")
            )

    async def check_request(self, tenant: str, user: str, size: int) -> None:
        quotas = self._platform().limits_of(tenant)
        count, left = await self._tally.add(f"{tenant}:{user}")
        if count > (most := quotas.requests_per_minute):
            seconds = max(1, math.ceil(left))
            said = f"{user} is over the limit `requests_per_minute` of {most}. Try again in {seconds} s."
            raise self._counted("requests_per_minute", _Later(said, seconds))
        self.check_body(size, quotas.body_bytes)

    def check_input(self, tenant: str, text: str) -> None:
        if len(text) > (most := self._platform().limits_of(tenant).input_characters):
            said = f"`input` has {len(text)} characters, over the limit `input_characters` of {most}. Shorten it."
            raise self._counted("input_characters", TooLarge(said))

    def check_runs(self, tx: Tx, tenant: str) -> None:
        """Last in the transaction that has queued a run, which a refusal undoes."""
        # Not read again here, on the store's thread: the request's own check has just done that.
        if admission.under_way(tx, tenant) > (most := self._sound.limits_of(tenant).concurrent_runs):
            said = f"{tenant} is at the limit `concurrent_runs` of {most}. Try again once a run has ended or parked."
            raise self._counted("concurrent_runs", _Later(said))

    def _platform(self) -> Platform:
        # A faulty edit must not keep people from reading and cancelling runs.
        with suppress(Outage):
            self._sound = self._file.written()
        return self._sound

    def _counted(self, limit: str, error: StepwellError) -> StepwellError:
        self._meter.record(REFUSALS, 1, limit)
        return error
