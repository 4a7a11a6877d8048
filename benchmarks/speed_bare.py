"""The floor: one plain litellm call a case, with no schema, cache, retry or report. benchmarks/speed.py starts it."""

import asyncio
import json
import sys
from pathlib import Path

import litellm


async def main(model, url, concurrency):
    rules = Path("policy.yaml").read_text()
    slots = asyncio.Semaphore(int(concurrency))

    async def judge(case):
        messages = [{"role": "system", "content": rules}, {"role": "user", "content": case}]
        async with slots:
            response = await litellm.acompletion(model=model, api_base=url, messages=messages)
        json.loads(response.choices[0].message.content)

    await asyncio.gather(*map(judge, Path("cases.jsonl").read_text().splitlines()))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
