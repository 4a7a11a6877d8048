"""litellm, loaded on first use and made quiet."""

import functools
import gc
import logging
import sys
import warnings
from collections.abc import Mapping
from typing import Any

from gate import environment

#: Without these, importing litellm downloads a price list and loads the `.env` file of the repository being judged.
OFFLINE = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_OFFLINE_MODE": "true", "LITELLM_MODE": "PRODUCTION"}


@functools.cache
def load() -> Any:
    """Return the module. The first call takes seconds."""
    if "litellm" in sys.modules:
        # The application around us uses it too, and its logging is its own affair.
        litellm: Any = sys.modules["litellm"]
    else:
        litellm = _import()
        # Its log holds prompts and providers' messages, unredacted.
        logging.getLogger("LiteLLM").disabled = True
    # Otherwise each failure prints advice to standard output, where the report goes.
    litellm.suppress_debug_info = True
    # Pydantic remarks on litellm's own types when Gemini or Bedrock is first called.
    warnings.filterwarnings("ignore", "Items? .* on TypedDict class .* `ReadOnly` qualifier")
    return litellm


def _import() -> Any:
    environment.configure(OFFLINE)
    # The import makes a million objects that stay for good. Scanning them, now or later, finds nothing.
    collecting = gc.isenabled()
    gc.disable()
    try:
        import litellm
    finally:
        gc.freeze()
        if collecting:
            gc.enable()
    return litellm


async def complete(arguments: Mapping[str, Any]) -> Any:
    """Make one call, with no bookkeeping.

    After an ordinary call litellm queues work for a logger that is tied to one event loop, and tells the success and
    failure callbacks of any application that uses it too. It spares its own inner calls both.
    """
    litellm = load()
    from litellm._internal_context import internal_sub_call

    with internal_sub_call():
        return await litellm.acompletion(**arguments)
