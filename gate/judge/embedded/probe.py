"""Linear probes, which turn the default model's hidden state into the log-odds of Yes.

The model's own next word tends to be Yes whenever a rule's subject comes up. Its middle layers tell a violation from
a near miss much better, and stopping there saves a third of the work. `benchmarks/embedded_probe.py` fits the weights.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

FILE = Path(__file__).with_name("probes.json")


class Probe(NamedTuple):
    weights: list[float]
    bias: float


@cache
def probes() -> dict[str, Probe]:
    """Return the probe for each kind of prompt."""
    return {kind: Probe(**fields) for kind, fields in json.loads(FILE.read_bytes()).items()}
