"""Agent cards. One for a caller with no token names no agent."""

from importlib.metadata import version

from a2a import types
from a2a.server.request_handlers.response_helpers import agent_card_to_dict

from stepwell_gateway.serving.served import Served
from stepwell_protocol.base import Json
from stepwell_protocol.config import AgentConfig

INPUTS = ("text/plain", "application/json", "image/png", "image/jpeg", "image/gif", "image/webp")
OUTPUTS = ("text/plain", "application/json")
CHOOSING = "Begin the message with @NAME, or give the name as `agent` in its metadata."


async def card(url: str, assistant: Served | None) -> types.AgentCard:
    configs = [(await assistant.version(name)).config for name in await assistant.agents()] if assistant else []
    name, skills = "Stepwell", [_skill(each, several=len(configs) > 1) for each in configs]
    if len(configs) == 1:
        name, description = configs[0].name, skills[0].description
    elif configs:
        description = f"Each skill is an agent. {CHOOSING}"
    else:
        description = "No agent is published." if assistant else "Ask for this card with a token to see the agents."
        skills = [types.AgentSkill(id="task", name="Task", description="Does a task.", tags=["stepwell"])]
    bearer = types.HTTPAuthSecurityScheme(scheme="bearer", description="An API key or an OIDC token.")
    return types.AgentCard(
        name=name,
        description=description,
        version=version("stepwell"),
        supported_interfaces=[
            types.AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version=each) for each in ("1.0", "0.3")
        ],
        capabilities=types.AgentCapabilities(streaming=True, push_notifications=False, extended_agent_card=True),
        security_schemes={"bearer": types.SecurityScheme(http_auth_security_scheme=bearer)},
        security_requirements=[types.SecurityRequirement(schemes={"bearer": types.StringList()})],
        default_input_modes=INPUTS,
        default_output_modes=OUTPUTS,
        skills=skills,
    )


async def card_document(url: str, assistant: Served | None) -> dict[str, Json]:
    """With the fields of both 1.0 and 0.3."""
    return agent_card_to_dict(await card(url, assistant))


def _skill(config: AgentConfig, *, several: bool) -> types.AgentSkill:
    return types.AgentSkill(
        id=config.name,
        name=config.name,
        description=config.description or f"The agent {config.name}.",
        tags=["stepwell"],
        examples=[f"@{config.name} What can you do?"] * several,
    )
