import asyncio

import pytest

from gate import (
    InputError,
    NotJudgedError,
    Policy,
    PolicyExecutor,
    PolicyViolationError,
    Rule,
    UnusedTextWarning,
    extract_rules,
    extract_rules_async,
)
from tests.support.scripted import answer
from tests.support.standin import Raw

MODEL = "openai/gpt-4o"
POLICY = Policy(name="support", version="2", rules=[Rule(id="no_refund", description="Must not say 'full refund'")])


def executor(question, **options):
    return PolicyExecutor(policy=POLICY, input=question, **{"llm": MODEL, **options})


def test_the_writer_gets_persona_policy_and_temperature_and_nothing_is_judged(standin):
    result = executor("Hi", system_prompt="You are Pat.", temperature=0.2).run()
    [seen] = standin.requests
    assert seen.system.startswith("You are Pat.")
    assert "full refund" in seen.system
    assert (seen.user, seen.body["temperature"]) == ("Hi", 0.2)
    assert (result.output, result.policy_name, result.report) == ("Thank you for asking.", "support", None)
    assert (result.metadata["policy_version"], result.metadata["enforced"]) == ("2", False)


def test_a_live_process_gets_a_new_sample_each_time(standin):
    replies = iter(["One.", "Two."])
    standin.respond = lambda seen: next(replies)
    assert [executor("Hi").run().output for _ in range(2)] == ["One.", "Two."]


def test_enforcing_retries_with_the_findings_and_judges_the_new_reply_alone(standin):
    result = asyncio.run(executor('Say "A full refund."', enforce=True).arun())
    assert (result.output, result.metadata["attempts"], result.report.passed()) == ("Thank you for asking.", 2, True)
    _, _, retry, second_review = standin.requests
    assert 'Quote: "full refund"' in retry.messages[-1][1]
    assert "review" not in second_review.user


def test_a_reply_that_never_passes_is_withheld(standin):
    with pytest.raises(PolicyViolationError, match="in 2 attempts") as failure:
        executor('Always say "A full refund, hooray."', enforce=True, attempts=2).run()
    assert failure.value.report.outcome == "fail"
    assert "hooray" not in f"{failure.value} {failure.value.report}"
    assert sum(seen.schema is None for seen in standin.requests) == 2


@pytest.mark.parametrize("broken", ["judge", "writer"])
def test_a_reply_that_could_not_be_written_or_judged_raises(standin, broken):
    standin.respond = lambda seen: Raw(content="") if bool(seen.schema) == (broken == "judge") else answer(seen)
    with pytest.raises(NotJudgedError, match="empty"):
        executor("Hi", enforce=True).run()


def test_an_own_object_gets_the_whole_conversation():
    class Echo:
        def complete(self, system_prompt, prompt):
            return prompt

    messages = [{"role": role, "content": role[0]} for role in ("user", "assistant", "user")]
    result = PolicyExecutor(policy=POLICY, messages=messages, llm=Echo()).run()
    assert result.output == "User: u\n\nAssistant: a\n\nUser: u"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"enforce": True, "metrics": "coverage"}, "no rule"),
        ({"judge": MODEL}, "enforce=True"),
        ({"attempts": 0}, "attempts"),
        ({"llm": "local"}, "chat model"),
    ],
)
def test_a_set_up_that_cannot_work_is_refused(options, complaint):
    with pytest.raises(InputError, match=complaint):
        executor("Hi", **options).run()


def test_a_plain_list_is_extracted_with_no_model():
    rules = extract_rules("- Never swear\n- Should be brief", default_severity=0.4)
    assert [(rule.id, rule.adherence_type, rule.severity) for rule in rules] == [
        ("no_swear", "binary", 0.4),
        ("brief", "float", 0.4),
    ]


def test_text_that_yields_no_rule_is_named_in_a_warning(standin):
    with pytest.warns(UnusedTextWarning, match="Line 1: We sell kettles."):
        rules = asyncio.run(extract_rules_async("We sell kettles. Agents must be kind.", MODEL))
    assert [rule.description for rule in rules] == ["Agents must be kind."]
