import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

from fuzz.campaign.nightly.status import Item, Status
from fuzz.campaign.nightly.summary import junit, markdown
from fuzz.compare import Builds
from fuzz.triage.findings.render import code, fenced
from fuzz.triage.findings.store import FindingStore
from fuzz.triage.report.columns import side_by_side
from fuzz.triage.report.lanes import draw_lanes
from fuzz.triage.report.page import render_page
from oracle.verdict import Step

AWKWARD = "<script>x</script> & $(touch ran) `touch ran` | ]]>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def count(self, css_class):
        return sum(attrs.get("class") == css_class for _, attrs in self.tags)


def test_the_page_stands_alone_and_marks_the_wrong_step(filed, pylower, release, tmp_path):
    out = filed("wqm-kill-mask-xor", 19).parent.parent
    assert pylower("report", out, "-o", tmp_path / "page.html").returncode == 0
    page = Page((tmp_path / "page.html").read_text())
    assert [page.count(kind) for kind in ("cfg", "lanes", "wrong-step", "outputs")] == [1, 2, 1, 1]
    assert release(19).version in page.text
    assert all(attrs.get("href", "#")[0] == "#" and "src" not in attrs for _, attrs in page.tags)


def test_a_crash_has_a_page_too(filed):
    page = Page(render_page(filed("i1-phi-incoming-order", 16).parent.parent))
    assert "gives no output" in page.text
    assert (page.count("lanes"), page.count("wrong-step")) == (1, 0)


def test_a_folder_without_a_campaign_is_refused(pylower, tmp_path):
    done = pylower("report", tmp_path)
    assert done.returncode == 2
    assert "holds no campaign" in done.stderr


def test_text_from_the_input_stays_text(bug, release, failures, tmp_path):
    symbol = f'$sgpr1 = S_CSELECT_B32 &"{AWKWARD}", 22,'
    case = bug("oem-cmpx-live-scc", {"$sgpr1 = S_CSELECT_B32 11, 22,": symbol})
    (finding,) = FindingStore(tmp_path, [Builds(release(22))]).add(0, failures(case, release(22)))
    page = Page(render_page(tmp_path))
    assert AWKWARD in page.text
    assert "script" not in {tag for tag, _ in page.tags}
    script = (tmp_path / finding.file).with_name("repro.sh")
    assert AWKWARD in script.read_text()
    assert (
        subprocess.run([script, release(22).path], cwd=tmp_path, capture_output=True).returncode
        == 1
    )
    assert not (tmp_path / "ran").exists()


def test_text_stays_text_in_xml_and_markdown():
    item = Item("id", Status.NEW, frozenset({22}), AWKWARD + "\x01", "file.mir")
    assert (
        ElementTree.fromstring(junit([item])).find(".//failure").get("message")
        == AWKWARD + "\ufffd"
    )
    row = markdown([item], ["22.1.8"], 1).splitlines()[-1]
    assert row.replace(r"\|", "").count("|") == 5
    assert code("a`b") == "`` a`b ``"
    assert fenced("```\nx").startswith("````\n")


def test_outputs_differ_by_what_they_read_and_not_by_numbering():
    left = "\nbody: |\n    %1 = A\n    %2 = B %1\n    C %2\n"
    right = "\nbody: |\n    %7 = A\n    %8 = B %7\n    C %7\n    D\n"
    assert [pair.differs for pair in side_by_side(left, right)] == [False, False, True, True]


def test_a_long_path_is_cut_around_its_wrong_step():
    steps = [Step(0, n, f"I{n}", 0b0110_0001) for n in range(500)]
    picture = draw_lanes("", steps, 32, wrong_step=300)
    (wrong,) = (row for row in picture.rows if row.is_wrong)
    assert (wrong.text, wrong.mask, wrong.active) == ("I300", "00000061", [(0, 1), (5, 2)])
    assert len(picture.rows) + picture.left_out == 500
