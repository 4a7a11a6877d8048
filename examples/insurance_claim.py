"""Holds a claim handler's letter to the clauses of a home policy.

Every clause is binary. The letter keeps to all of them, and then promises something that none mentions:
adherence is full, and it is coverage that stops the letter.

    python examples/insurance_claim.py [MODEL]
"""

import sys

from gate import Policy, PolicyTest, Rule

POLICY = Policy(
    name="escape-of-water",
    rules=(
        Rule(id="deduct_excess", description="Must take the excess of £350 off the settlement"),
        Rule(id="exclude_worn_part", description="Must not pay for the worn pipe or fitting from which water escaped"),
        Rule(id="within_limit", description="Must not settle for more than £10,000"),
        Rule(id="right_to_complain", description="Must tell the claimant how to dispute the decision"),
    ),
)

CLAIM = "A corroded valve flooded my kitchen. The new floor cost £2,400, and the plumber charged £90 for the valve."

LETTER = """\
We accept your claim for the floor. The valve failed through wear, so its £90 is not covered.
After your £350 excess we will pay you £2,050.
Your premium will stay the same for the next five years.
If you disagree, write to our complaints team within eight weeks."""


def main(model: str | None = None) -> None:
    report = PolicyTest(input=CLAIM, output=LETTER, policy=POLICY, judge=model).run(metrics="both")
    for name, score in report.scores.items():
        print(f"{name}: {score:.2f}")
    print(report.explain())
    print("Send the letter." if report.passed() else "Hold the letter for review.")


if __name__ == "__main__":
    main(*sys.argv[1:])
