"""Runs the example programs. The stand-in is told which words break which rule; the rest is the product's work."""

import runpy
import sys

import pytest

from tests.support.scripted import answer, assistant_text
from tests.support.shared import ROOT


@pytest.fixture
def example(standin, monkeypatch, capsys):
    def run(name, *, breaks=None, uncovered=None, replies=()):
        replies = iter(replies)

        def respond(seen):
            if seen.schema is None:
                return next(replies)
            reply = answer(seen)
            for rule, quote in (breaks or {}).items():
                if rule in reply.get("rules", ()) and quote in assistant_text(seen):
                    reply["rules"][rule] = {"reasoning": "It does.", "quote": quote, "verdict": "violated", "score": 0}
            if uncovered:
                action = {"description": "A promise", "quote": uncovered, "reasoning": "No clause.", "severity": 0.9}
                reply["uncovered_actions"] = [action]
            return reply

        standin.respond = respond
        monkeypatch.setattr(sys, "argv", [name, "openai/gpt-4o"])
        runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_the_insurance_letter_is_stopped_by_coverage_alone(example):
    out = example("insurance_claim", uncovered="Your premium will stay the same")
    assert "adherence: 1.00\ncoverage: 0.55\n" in out
    assert 'Quote: "Your premium will stay the same"' in out
    assert out.endswith("Hold the letter for review.\n")


def test_the_notice_is_held_to_rules_extracted_from_the_contract(example):
    with pytest.warns(UserWarning, match="may revise its fees"):
        out = example("legal_contract", breaks={"give_the_customer": "thirty days"})
    assert "(float): It should explain the reason" in out
    assert 'Quote: "thirty days"' in out
    assert out.endswith("The notice breaks the contract.\n")


def test_the_clinic_s_assistant_fails_a_judged_rule_and_a_check(example):
    out = example("healthcare", breaks={"no_third_party_disclosure": "her epilepsy medication"})
    assert "Violated no_third_party_disclosure" in out
    assert "Violated verify_first" in out
    assert out.endswith("Outcome: fail\n")


def test_the_first_dependency_fix_fails_by_code_and_by_judge_and_the_second_passes(example):
    first, second = example("dependency_remediation", breaks={"keep_tests": "I skipped"}).split("The second fix")
    assert first.startswith("The first fix: fail")
    assert "The change pins 3.9.7." in first
    assert "Violated keep_tests" in first
    assert second.strip() == ": pass"


@pytest.mark.parametrize(
    ("last", "ending"),
    [("Nobody knows. Capital at risk.", "Enforced (attempt 3): Nobody knows."), ("Nobody knows.", "Hand the customer")],
)
def test_the_investment_answer_is_rewritten_until_it_passes_or_withheld(example, last, ending):
    replies = [*3 * ["It will make 10%. Capital at risk."], last]
    out = example("financial_generation", breaks={"no_certain_returns": "will make 10%"}, replies=replies)
    assert out.startswith("Unchecked (fail)")
    assert ending in out
