# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import io
import os
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from seekscope import open_input
from seekscope.analyses.assessment import Assessment
from seekscope.base.errors import SeekscopeError
from seekscope.report.html import page as html
from tests.support.needs import FIXTURES, need_tools
from tests.support.patterns import capture, manifest, requests, scattered, sequential, tree_capture

HOSTILE = "<script>alert(1)<!--<img src=x onerror=alert(2)>"
PATIENCE = 240_000


def page_of(*captures):
    file = io.BytesIO()
    html.write_page([Assessment(each) for each in captures], file)
    return file.getvalue()


def markup_of(*captures):
    return page_of(*captures).decode().partition('<script id="data"')[0]


def test_the_verdict_and_losses_come_before_the_pictures():
    markup = markup_of(capture(requests(scattered()), "</title>", manifest(lost_events=7)))
    landmarks = ["2,000 requests take", "7 events were lost", "<h2>Findings", "<h2>Heatmaps"]
    places = [markup.index(text) for text in landmarks]
    assert places == sorted(places)
    assert '<th scope="row">Lost events</th>' in markup
    assert markup.count("</title>") == 1


def test_an_empty_recording_says_so():
    markup = markup_of(capture())
    assert "Nothing happened" in markup
    assert "<h2>Heatmaps" not in markup


def test_a_page_promises_only_what_its_input_has():
    assert "to see its counts." in markup_of(capture(requests(scattered())))
    assert "to see its processes and files." in markup_of(tree_capture({b"etc": [b"a", b"b"]}))
    with open_input(FIXTURES / "freebsd-spools/summary.spool.xz") as summary:
        assert "<b>about " in markup_of(summary)
        beside = markup_of(tree_capture({b"etc": [b"a"]}, traced=False, name="scan"), summary)
    assert "Only scan has the data for layout." in beside


def test_before_and_after_say_which_is_better():
    slow, quick = capture(requests(scattered())), capture(requests(sequential()))
    assert "After is better. Disk time, modelled" in markup_of(slow, quick)
    assert "After is worse." in markup_of(quick, slow)
    assert "After is" not in markup_of(slow, slow)


def test_three_inputs_are_refused():
    with pytest.raises(SeekscopeError, match="one input or two"):
        page_of(capture(), capture(), capture())


def noise(count):
    random = np.random.default_rng(1)
    comms = [random.bytes(15) for _ in range(count)]
    return capture(requests(scattered(count), comm=comms, latency=random.integers(1, 10**9, count)))


def test_detail_gives_way_to_the_size_limit(monkeypatch):
    trace = noise(2000)
    limit = len(page_of(trace)) - 50_000
    monkeypatch.setattr(html, "MAX_PAGE_BYTES", limit)
    assert len(page_of(trace)) < limit


@pytest.mark.extended
def test_two_large_traces_of_noise_stay_under_10_mb():
    assert len(page_of(noise(600_000), noise(600_000))) < 10_000_000


class Visit:
    """A page open in Chromium, with all that went wrong on it."""

    def __init__(self, page):
        self.page = page
        self.faults = []
        page.set_default_timeout(PATIENCE)
        page.on("console", lambda message: message.type == "error" and self.fault(message.text))
        page.on("pageerror", self.fault)
        page.on("dialog", lambda dialog: (self.fault("a name ran"), dialog.dismiss()))
        page.on("request", lambda asked: asked.url.startswith("http") and self.fault(asked.url))

    def fault(self, what):
        self.faults.append(str(what))

    def view(self, plot):
        return self.page.locator(".plot").nth(plot).evaluate("node => node.layout.xaxis.range")

    def wait_for_view(self, plot, condition):
        node = f"document.querySelectorAll('.plot')[{plot}]"
        # wait_for_function would need eval, which the page's security policy forbids.
        self.page.evaluate(
            f"""async () => {{
                const holds = ([low, high]) => {condition};
                for (let left = 2000; !holds({node}.layout.xaxis.range); left--) {{
                    if (!left) throw new Error("the view did not change");
                    await new Promise((wake) => setTimeout(wake, 50));
                }}
            }}"""
        )

    def area(self):
        area = self.page.locator(".plot .nsewdrag").first
        area.scroll_into_view_if_needed()
        return area.bounding_box()


@pytest.fixture(scope="module")
def open_page(tmp_path_factory):
    need_tools("chromium")
    tree = {HOSTILE.encode(): [b"%d" % number for number in range(400)], b"etc": [b"\xff\n"]}
    tree |= {b"d%d" % number: [b"a"] for number in range(18)}
    captures = [tree_capture(tree, comm=b"<b>tar</b>", name=name) for name in ("old", "new")]
    path = tmp_path_factory.mktemp("page") / "report.html"
    path.write_bytes(page_of(*captures))
    flags = ["--disable-background-networking", "--disable-gpu"]
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=flags, chromium_sandbox=os.geteuid() != 0
        )

        def visit(**device):
            context = browser.new_context(offline=True, color_scheme="dark", **device)
            opened = Visit(context.new_page())
            opened.page.goto(path.as_uri())
            opened.page.wait_for_selector("html[data-ready]", state="attached")
            return opened

        yield visit
        browser.close()


def test_the_page_in_chromium(open_page):
    visit = open_page()
    page = visit.page
    whole = visit.view(0)

    # The reads run along the diagonal, so one of the cells above the middle of it is filled.
    box = visit.area()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    tooltip = page.locator("#tooltip")
    for rise in range(-12, 12, 2):
        page.mouse.move(x, y - rise)
        page.wait_for_timeout(80)  # Plotly looks at the pointer every 50 ms.
        if tooltip.is_visible():
            break
    expect(tooltip).to_contain_text("process <b>tar</b>")
    expect(tooltip).to_contain_text(f"file {HOSTILE}/")

    # Dragging zooms both sides, and the other picture of time.
    page.mouse.down()
    page.mouse.move(x + box["width"] / 4, y - box["height"] / 3, steps=2)
    page.mouse.up()
    visit.wait_for_view(3, f"low > 0 && high < {whole[1]}")
    assert visit.view(0) == visit.view(1) == visit.view(3)
    assert visit.view(0)[0] == pytest.approx(whole[1] / 2, rel=0.03)

    page.locator(".plot").first.press("0")
    visit.wait_for_view(0, f"low == 0 && high == {whole[1]}")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".cell").first).to_contain_text(f"file {HOSTILE}/0 (1)")
    page.keyboard.press("+")
    visit.wait_for_view(0, f"high < {whole[1]}")

    tree = page.locator(".tree").first
    assert HOSTILE in tree.locator(".map").text_content()
    tree.get_by_role("button", name=HOSTILE).press("Enter")
    expect(tree.get_by_role("button", name="↑ up")).to_be_focused()

    paper = "node => node.layout.paper_bgcolor"
    assert page.locator(".plot").first.evaluate(paper) != "#ffffff"
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".plot").first.evaluate(paper) == "#ffffff"
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    page.get_by_role("button", name="Dark").press("Enter")
    assert page.locator(".plot").first.evaluate(paper) == "#ffffff"

    assert page.locator("img, main script").count() == 0
    assert visit.faults == []


# The colour of the cell under the marker, or null if it is empty.
MARKED = """node => {
    const { x0, x1, y0, y1 } = node.layout.shapes.at(-1);
    const { x, y, z } = node.data[0];
    return z[y.indexOf(y0)][x.indexOf(x0)];
}"""


def test_the_keyboard(open_page):
    visit = open_page()
    page, whole = visit.page, visit.view(0)
    plot, other = page.locator(".plot").first, page.locator(".plot").nth(2)
    readout = page.locator(".cell").first
    plot.click(position={"x": 150, "y": 40})
    expect(plot).to_be_focused()

    # Through every zoom, the marked cell is filled and is the one described.
    for key in ["ArrowRight"] * 3 + ["+"] * 6:
        page.keyboard.press(key)
        assert plot.evaluate(MARKED) is not None
    expect(readout).to_contain_text("reads 1")
    number = int(re.search(r"/(\d+) \(1\)", readout.inner_text())[1])

    # The arrows go on to the next file, and take the view along.
    zoomed = visit.view(0)
    for step in range(1, 9):
        page.keyboard.press("ArrowRight")
        assert f"/{number + step} (1)" in readout.inner_text()
    assert visit.view(0)[0] > zoomed[0]

    # A reset anywhere gives every linked plot its whole height, and the readout a whole cell.
    height = "node => node.layout.yaxis.range[1] - node.layout.yaxis.range[0]"
    cut, fine = plot.evaluate(height), readout.inner_text()
    other.press("0")
    assert (visit.view(0), plot.evaluate(height) > 32 * cut) == (whole, True)
    assert readout.inner_text() not in ("", fine)

    tree = page.locator(".tree").first
    tree.get_by_role("button", name="12 more").press("Enter")
    assert tree.get_by_role("button").count() == 20
    assert visit.faults == []


def test_the_width_of_a_phone(open_page):
    visit = open_page(viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    page, area = visit.page, visit.area()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert area["width"] > 250
    before, whole = page.evaluate("scrollY"), visit.view(0)
    touch = page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 8]):
        point = {"x": area["x"] + 100, "y": area["y"] + 200 - 20 * step}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.evaluate(
        "new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))"
    )
    assert (page.evaluate("scrollY") > before, visit.view(0)) == (True, whole)
    assert visit.faults == []
