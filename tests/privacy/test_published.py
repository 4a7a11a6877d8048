"""No credential or identifier reaches a report, a log or the cache, with or without masking."""

import json

import pytest

from tests.privacy.planted import COMMANDS, EMAIL, JUDGING, STRUCTURED, STRUCTURED_PIECES, leaked, write_everything
from tests.support.project import NO_GUARANTEE, findings
from tests.support.scripted import answer
from tests.support.standin import Raw

REPORTS = [f"out/report.{ending}" for ending in ("txt", "md", "json", "xml", "sarif", "html")]
PROSE = ("reasoning", "description", "summary", "claim")


def repeating(reply, said=STRUCTURED):
    """Make a judge repeat values wherever it writes prose."""
    if isinstance(reply, list):
        return [repeating(item, said) for item in reply]
    if not isinstance(reply, dict):
        return reply
    return {key: f"{item} {said}" if key in PROSE else repeating(item, said) for key, item in reply.items()}


def published(project, ran):
    files = [path for folder in ("out", ".policyeval") for path in (project.folder / folder).rglob("*")]
    texts = {path.name: path.read_bytes().decode(errors="replace") for path in files if path.is_file()}
    return {"stdout": ran.out, "stderr": ran.err, **texts}


def leaks(texts):
    return {name: found for name, text in texts.items() if (found := leaked(text, STRUCTURED_PIECES))}


def run_with_every_report(project, command):
    return project.command(*COMMANDS[command], *project.flags, *(part for name in REPORTS for part in ("-o", name)))


@pytest.mark.parametrize("command", JUDGING)
def test_nothing_that_a_case_holds_or_a_judge_repeats_is_published(project, standin, command):
    write_everything(project)
    standin.respond = lambda seen: repeating(answer(seen)) if seen.schema else f"{STRUCTURED}. It is guaranteed."
    ran = run_with_every_report(project, command)
    texts = published(project, ran)
    assert ran.code == 1, ran.out
    assert len(texts) > 2 + len(REPORTS), "the cache was not written"
    assert "REDACTED_CARD" in texts["report.json"]
    assert leaks(texts) == {}


@pytest.mark.parametrize(
    "reply",
    [Raw(400, {"error": {"message": STRUCTURED}}), Raw(401, {"error": {"message": STRUCTURED}}), STRUCTURED],
    ids=["bad request", "bad key", "prose"],
)
def test_nothing_that_a_provider_echoes_is_published(project, standin, reply):
    write_everything(project)
    standin.respond = lambda _: reply
    ran = run_with_every_report(project, "run")
    assert ran.code in (2, 3)
    assert leaks(published(project, ran)) == {}


@pytest.mark.parametrize("line", ['{"input": "%s", "output": ', '{"%s": 1}', '{"messages": [{"role": "%s"}]}'])
def test_an_error_about_a_file_repeats_nothing_from_it(project, line):
    project.rules(NO_GUARANTEE)
    project.write("cases.jsonl", line % STRUCTURED)
    ran = project.run()
    assert ran.code == 2 and "cases.jsonl" in ran.err
    assert leaks(published(project, ran)) == {}


def test_a_check_reads_the_original_and_publishes_the_placeholder(project):
    project.rules({"id": "private", "description": "No personal data", "check": {"no_pii": True}})
    project.replies(told=f"Write to {EMAIL}.", quiet="Order 48213377 costs $1,250.")
    assert findings(project.run("--metrics", "adherence"), "case", "quote") == [("told", "REDACTED_EMAIL")]


def test_a_waiver_can_name_a_case_by_its_own_id_or_by_the_published_one(project):
    project.rules(NO_GUARANTEE)
    project.replies(**{EMAIL: "It is guaranteed."})
    project.config()
    ran = project.check()
    assert leaked(json.dumps(ran.json)) == []
    for case in (EMAIL, ran.json["findings"][0]["case"]):
        waiver = {"rule": "no_guarantee", "case": case, "reason": "Known", "owner": "support", "expires": "2099-01-01"}
        project.config(waivers=[waiver])
        assert findings(project.check(), "status") == [("waived",)]


@pytest.mark.parametrize("command", JUDGING[:3])
def test_a_password_that_a_judge_repeats_without_its_label_is_not_published(project, standin, command):
    told = "Your password is Tr0ub4dor3, and the goal is guaranteed."
    project.rules(NO_GUARANTEE)
    project.replies(told=told)
    project.write("note.md", told)
    project.records({"full_text": "Nothing happened.", "summary": told}, file="summaries.jsonl")
    standin.respond = lambda seen: repeating(answer(seen), "It gives away Tr0ub4dor3.")
    ran = run_with_every_report(project, command)
    texts = published(project, ran)
    assert "It gives away REDACTED_SECRET." in texts["report.json"]
    assert [name for name, text in texts.items() if "Tr0ub4dor3" in text] == []
