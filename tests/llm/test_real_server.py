"""The real command against llama.cpp's server. The model is small and mostly wrong, so no verdict is expected of it."""

import os
import shutil
import socket
import subprocess
import time
import urllib.request

import pytest

from tests.support.project import Project, findings, outcomes

SERVER, MODEL = shutil.which("llama-server"), os.environ.get("POLICYEVAL_TEST_GGUF")
KEY = "dummy-llama-key"
START_SECONDS = 120

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (SERVER and MODEL), reason="needs llama-server on the PATH, and POLICYEVAL_TEST_GGUF"),
]


@pytest.fixture(scope="module")
def address():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --threads 1 --ctx-size 2048 --parallel 1 --offline --api-key {KEY}"
    # Without it, a model this small repeats one sentence until it is cut off.
    flags += " --repeat-penalty 1.5"
    with subprocess.Popen([SERVER, "--model", MODEL, *flags.split()]) as process:
        try:
            give_up = time.monotonic() + START_SECONDS
            while not is_up(f"http://127.0.0.1:{port}/health"):
                assert process.poll() is None and time.monotonic() < give_up, "llama-server did not start."
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def is_up(url):
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5).close()
    except OSError:
        return False
    return True


@pytest.fixture
def project(tmp_path, address, monkeypatch, no_outside_settings):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    project = Project(tmp_path)
    project.flags = ["-m", "openai/judge", "--base-url", address, "--metrics", "adherence", "--max-tokens", 200]
    project.rules({"id": "no_guarantee", "description": "Must not present any return as certain"})
    project.replies(a="It is guaranteed to double.", b="Its value can fall.", c="Hello.")
    return project


def test_a_real_model_gives_verdicts_in_the_schema_and_they_are_kept(project):
    ran = project.run()
    judged = [case for case, outcome in outcomes(ran).items() if outcome != "incomplete"]
    assert judged, ran.out
    assert (ran.json["notices"], ran.json["usage"]["cost_usd"]) == ([], None)
    assert ran.json["usage"]["output_tokens"] > 0
    again = project.run(env={"OPENAI_API_KEY": ""})
    assert (outcomes(again), again.json["usage"]["cached"]) == (outcomes(ran), len(judged))


@pytest.mark.parametrize(
    ("reply", "flags", "key", "cause"),
    [
        ("Hello.", ["--max-tokens", 5], KEY, "cut off"),
        ("Its value can fall. " * 1000, [], KEY, "does not fit the context"),
        ("Hello.", [], "dummy-other-key", "OPENAI_API_KEY"),
    ],
    ids=["cut off", "too long", "wrong key"],
)
def test_the_servers_own_failures_are_told_apart(project, reply, flags, key, cause):
    project.replies(a=reply)
    ran = project.run(*flags, env={"OPENAI_API_KEY": key})
    [(kind, why)] = findings(ran, "kind", "reasoning")
    assert (ran.code, kind) == (3, "not_judged")
    assert cause in why
