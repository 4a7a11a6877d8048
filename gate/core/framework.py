"""Regulatory frameworks, against which notes are judged."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from gate.core.digest import digest
from gate.core.fields import Share, Strict, Text, require_unique

Level = Literal["critical", "high", "medium", "low"]


class Element(Strict):
    """One thing that a note should record."""

    id: Text
    description: Text
    required: bool
    severity: Level
    guidance: str | None = None
    examples: Any = None


class Framework(Strict):
    framework_id: Text
    name: Text
    version: Text
    regulator: Text
    description: str | None = None
    effective_date: str | None = None
    reference: str | None = None
    references: Any = None
    severity_scale: Any = None
    elements: Annotated[tuple[Element, ...], Field(min_length=1)]

    @field_validator("elements")
    @classmethod
    def _unique_ids(cls, elements: tuple[Element, ...]) -> tuple[Element, ...]:
        require_unique((element.id for element in elements), "element id")
        return elements

    @property
    def digest(self) -> str:
        return digest([element.model_dump(mode="json", exclude_defaults=True) for element in self.elements])


class PassPolicy(Strict):
    """Where a note's scores turn into a pass or a fail."""

    required_pass_threshold: Share = 0.6
    critical_partial_threshold: Share = 0.5
    score_correction_missing_cutoff: Share = 0.2
    score_correction_present_min: Share = 0.5
    score_correction_present_floor: Share = 0.7
