"""The variables that set a new run's budget and escalations."""

from collections.abc import Mapping

from pydantic import ValidationError

from stepwell_protocol.errors import BadConfig
from stepwell_protocol.rules import Asking, Budget
from stepwell_protocol.runs import Version

_VARIABLES = {
    "ceiling": ("AGENT_BUDGET_CEILING", "a whole number of cost units, 0 or more"),
    "policy": ("AGENT_BUDGET_POLICY", "block or warn"),
    "escalation_max": ("AGENT_ESCALATION_MAX", "a whole number from 0 to 10"),
}


def overridden(version: Version, env: Mapping[str, str]) -> Version:
    """They beat a file. A draft may only be stricter than they are."""
    given = {key: value for key, (name, _) in _VARIABLES.items() if (value := env.get(name, "").strip())}
    if not given:
        return version
    config, changes = version.config, dict[str, object]()
    try:
        if most := given.pop("escalation_max", None):
            changes["approvals"] = Asking.model_validate(dict(config.asking) | {"escalation_max": most})
        budget = Budget.model_validate(dict(config.budget) | given)
    except ValidationError as error:
        name, wanted = _VARIABLES[str(error.errors()[0]["loc"][0])]
        raise BadConfig(f"{name} must be {wanted}. Correct it, or unset it.") from None
    if given and not version.trusted:
        own = config.budget
        ceiling = min((each for each in (own.ceiling, budget.ceiling) if each is not None), default=None)
        blocks = given.get("policy", "block").lower() == "block" or (own != Budget() and own.policy == "block")
        budget = budget.model_copy(update={"ceiling": ceiling, "policy": "block" if blocks else "warn"})
    return version.but(config=config.model_copy(update=changes | {"budget": budget}))
