"""litellm, loaded on first use and made quiet."""

import functools
import gc
import logging
import sys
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


async def settle() -> None:
    """Let litellm finish the bookkeeping that it queues after each reply, before the event loop goes."""
    from litellm.litellm_core_utils.logging_worker import GLOBAL_LOGGING_WORKER

    await GLOBAL_LOGGING_WORKER.flush()
