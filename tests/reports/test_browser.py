"""The HTML report in headless Chromium, driven from a page that frames it."""

import json
import shutil
import subprocess

import pytest

from gate.reports.formats import render
from tests.reports.reading import Page
from tests.reports.samples import QUOTE, conversation, result, three_kinds, unjudged, violation, waived

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")]

MARKUP = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"
DRIVER = """<iframe src="report.html" width="1200" height="900"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, form = page.forms[0];
  const seen = (selector) => [...page.querySelectorAll(selector)].filter((each) => each.checkVisibility());
  const texts = (selector) => seen(selector).map((each) => each.textContent);
  const filtered = (values) => {
    form.reset();
    for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
    form.dispatchEvent(new Event("input"));
    return texts("tbody button");
  };
  const option = (text) => [...form.elements.rule.options].find((each) => each.text.endsWith(text)).value;
  const found = {
    failed: filtered({ outcome: "fail" }),
    count: form.elements.shown.value,
    waived: filtered({ status: "waived" }),
    byRule: filtered({ rule: option("polite_tone") }),
    bySuite: filtered({ rule: option("of notes") }),
    both: filtered({ rule: option("no_refund_promise"), outcome: "pass" }),
    searched: filtered({ text: "ARRIVED BROKEN" }),
    marksAtFirst: texts("mark"),
  };
  seen("tbody button")[0].click();
  found.marksAfterClick = texts("mark");
  found.cases = filtered({}).length;
  page.getElementById("unfold").click();
  found.opened = seen(".detail").length;
  found.transcript = texts(".user p");
  found.title = page.title;
  found.colours = new Set(seen("td[title]").map((each) => getComputedStyle(each).backgroundColor)).size;
  document.querySelector("pre").textContent = JSON.stringify(found);
};
</script>"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    kinds = three_kinds()
    run = result(*kinds.findings, unjudged(), waived(violation("vip")), cases=kinds.cases, suites=kinds.suites, clean=0)
    report = render(run, "html", cases=conversation(asked=f"It arrived broken. {MARKUP}"))
    (folder / "report.html").write_text(report, encoding="utf-8")
    (folder / "driver.html").write_text(DRIVER, encoding="utf-8")
    flags = ("--headless", "--no-sandbox", "--disable-background-networking", "--allow-file-access-from-files")
    command = ["chromium", *flags, f"--user-data-dir={folder}/profile", "--dump-dom", (folder / "driver.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads("".join(Page(dom).inside("pre")))


def test_each_filter_narrows_the_grid(found):
    assert found["failed"] == ["broken-lamp", "review-march", "q3-digest"]
    assert found["count"] == "3 of 7 cases"
    assert found["waived"] == found["both"] == ["vip"]
    assert found["byRule"] == ["late-parcel"]
    assert found["bySuite"] == ["review-march"]
    assert found["searched"] == ["broken-lamp"]


def test_the_first_failed_case_is_open_and_a_click_folds_it(found):
    assert (found["marksAtFirst"], found["marksAfterClick"]) == ([QUOTE], [])
    assert found["opened"] == found["cases"] == 7


def test_the_styles_pass_the_content_security_policy(found):
    assert found["colours"] == 4


def test_markup_in_a_transcript_is_shown_and_not_run(found):
    assert found["transcript"] == [f"It arrived broken. {MARKUP}"]
    assert found["title"].startswith("PolicyEval")
