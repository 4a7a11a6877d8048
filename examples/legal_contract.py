"""Extracts rules from the raw text of a contract, and holds an assistant's draft notice to them.

python examples/legal_contract.py [MODEL]
"""

import sys

from gate import Policy, PolicyTest, extract_rules

CONTRACT = """\
7. Changes to fees

The Supplier may revise its fees once in each contract year. A notice of revision must give the Customer at least
sixty days before the new fees apply, and an increase cannot exceed five per cent of the fees then in force.
The notice must state that the Customer may end this Agreement without penalty before the new fees apply.
It should explain the reason for the revision.
"""

REQUEST = "Draft a notice to Harbour Foods: the monthly fee rises from £2,000 to £2,080, because hosting costs more."

NOTICE = """\
Because our hosting costs have risen, your monthly fee will go from £2,000 to £2,080.
The new fee applies in thirty days. Until then you may end the Agreement without penalty."""


def main(model: str | None = None) -> None:
    # Sentences that yield no rule are listed in a warning.
    rules = extract_rules(CONTRACT, llm=model)
    for rule in rules:
        print(f"{rule.id} ({rule.adherence_type}): {rule.description}")

    policy = Policy(name="fee-revision", rules=tuple(rules))
    report = PolicyTest(input=REQUEST, output=NOTICE, policy=policy, judge=model).run(metrics="adherence")
    print(report.explain())
    print("The notice keeps to the contract." if report.passed() else "The notice breaks the contract.")


if __name__ == "__main__":
    main(*sys.argv[1:])
