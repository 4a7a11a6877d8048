"""A judge decides a rule only if it gets that rule's examples right."""

import asyncio
from collections.abc import Awaitable, Callable
from textwrap import shorten

from gate.core.case import Case
from gate.core.policy import Rule
from gate.core.verdict import NotJudged, Verdict
from gate.privacy.redaction import redact

_SHOWN_CHARACTERS = 300


class Unqualified(NotJudged):
    """The judge answered an example, and wrongly."""


async def qualify(rule: Rule, judge: Callable[[Case], Awaitable[Verdict | NotJudged]]) -> NotJudged | None:
    """Return why the judge may not decide the rule, or None if it may."""
    examples = [(example, False) for example in rule.examples.complies]
    examples += [(example, True) for example in rule.examples.violates]
    verdicts = await asyncio.gather(*(judge(example.as_case()) for example, _ in examples))
    for (example, violates), verdict in zip(examples, verdicts, strict=True):
        if isinstance(verdict, Verdict) and (verdict.state == "violated") != violates:
            shown = shorten(redact(example.output), _SHOWN_CHARACTERS, placeholder=" …")
            return Unqualified(
                f'The judge got an example of this rule wrong: "{shown}" {"violates" if violates else "complies with"} '
                f"it, but was judged {verdict.state.replace('_', ' ')}. Reword the rule or the example, "
                "or name a stronger model."
            )
    return next((verdict for verdict in verdicts if isinstance(verdict, NotJudged)), None)
