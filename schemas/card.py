"""A2A Agent Cards, versions 0.1 to 1.0, told apart by shape: `protocolVersion` is unreliable."""

from typing import Any

from pydantic import AliasChoices, Field

from .lenient import LenientModel, Name, Objects, Table, Text, Texts


def _either(camel: str, snake: str) -> Any:
    return Field([], validation_alias=AliasChoices(camel, snake))


class Skill(LenientModel):
    """One thing that an agent says it can do."""

    id: Text = ""
    name: Text = ""
    description: Text = ""
    tags: Texts = Field([])
    examples: Texts = Field([])
    input_modes: Texts = _either("inputModes", "input_modes")
    output_modes: Texts = _either("outputModes", "output_modes")


class Interface(LenientModel):
    """One way to reach an agent. Only version 1.0 has a binding and a tenant here."""

    url: Text = ""
    binding: Text = Field(
        default="", validation_alias=AliasChoices("protocolBinding", "protocol_binding")
    )
    tenant: Text = ""


def with_skills_listed(raw: dict[str, Any]) -> dict[str, Any]:
    """Return a card with its skills in `skills`, also from `capabilities` or an object by id."""
    capabilities = raw.get("capabilities")
    if isinstance(capabilities, dict) and "skills" in capabilities and "skills" not in raw:
        raw = {**raw, "skills": capabilities["skills"]}
    skills = raw.get("skills")
    if isinstance(skills, dict) and all(isinstance(skill, dict) for skill in skills.values()):
        raw = {**raw, "skills": [{"id": key, **skill} for key, skill in skills.items()]}
    return raw


class AgentCard(LenientModel):
    """The fields of a card that are indexed."""

    name: Name
    description: Text = ""
    url: Text = ""
    interfaces: Objects[Interface] = _either("supportedInterfaces", "supported_interfaces")
    more_interfaces: Objects[Interface] = _either("additionalInterfaces", "additional_interfaces")
    provider: Any = None
    capabilities: Table = Field({})
    skills: Objects[Skill] = Field([])
    input_modes: Texts = _either("defaultInputModes", "default_input_modes")
    output_modes: Texts = _either("defaultOutputModes", "default_output_modes")

    @property
    def preferred(self) -> Interface:
        """The first interface that has an address."""
        interfaces = [*self.interfaces, Interface(url=self.url), *self.more_interfaces]
        return next((interface for interface in interfaces if interface.url), Interface())

    @property
    def organization(self) -> str:
        """The provider's name, whether the card gives an object or a string."""
        named = self.provider.get("organization") if isinstance(self.provider, dict) else None
        return str(named or (self.provider if isinstance(self.provider, str) else ""))
