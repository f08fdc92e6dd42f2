import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from agent.goal.model import Track
from agent.journal import events as ev
from agent.views.files import Publisher, write_all
from tests.support.journals import Script, add_attempts, hostile, typical, with_cases

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
CELLS_OUT_OF_VIEW = (
    "[...document.querySelectorAll('td')].filter(td => td.getBoundingClientRect().right > innerWidth).length"
)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic", "--disable-gpu"])


@pytest.fixture
def page(browser):
    """A phone. The test fails on any console message, script error or request for more than a local file."""
    page, faults = browser.new_page(viewport={"width": 375, "height": 700}), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on(
        "request",
        lambda request: request.url.startswith(("file:", "http://127.0.0.1")) or faults.append(request.url),
    )
    yield page
    page.close()
    assert faults == []


def unfinished(run_dir):
    loss = Track(name="损失 #1", metric="loss", direction="minimize")
    script = Script(run_dir, loss, Track(name="idle", metric="speed", direction="maximize"))
    script.baseline(-5200, loss.name, cases=False)
    script.attempt("keep", -6100.5, loss.name, round=1)
    script.attempt("invalid", None, loss.name, round=1, attempt=2, summary="", diff="", commit=None)
    return script


@pytest.mark.parametrize("make", [typical, hostile, unfinished, Script])
def test_links_resolve_markup_is_escaped_and_nothing_overflows_a_phone(tmp_path, page, make):
    script = make(tmp_path / "a run")
    write_all(script.state, script.recording)
    for path in [*script.run_dir.glob("dashboard/*.html"), *sorted(script.run_dir.glob("rounds/*.html"))[:2]]:
        page.goto(path.as_uri())
        assert page.evaluate("[window.hacked, document.querySelector('main script, img')]") == [None, None]
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        assert page.evaluate(CELLS_OUT_OF_VIEW) == 0
        for link in map(urlsplit, page.evaluate("[...document.links].map(link => link.href)")):
            target = Path(unquote(link.path))
            assert target.is_file()
            assert not link.fragment or f'id="{link.fragment}"' in target.read_text(encoding="utf-8")


def test_a_keyboard_reaches_a_rounds_prompt_and_reads_it_as_text(tmp_path, page):
    script = hostile(tmp_path / "run")
    write_all(script.state, script.recording)
    page.goto((script.run_dir / "rounds/main-001.html").as_uri())
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == "Prompt":
            break
    page.keyboard.press("Enter")
    prompt = page.inner_text("details[open] pre")
    assert "<script>window.hacked=1</script>" in prompt and r"\x1b[2J\u202e 退款" in prompt


def opened(page, script, name="dashboard/index.html"):
    write_all(script.state, script.recording)
    page.goto((script.run_dir / name).as_uri())
    return script


def test_an_open_page_notices_a_resumed_run_and_keeps_the_readers_place(tmp_path, page):
    script = with_cases(tmp_path / "run")
    script.add(ev.RunStopped, stop="rounds", reason="Over.")
    opened(page, script)
    page.click("#case-main-2 summary")
    top = page.locator("#case-main-2").bounding_box()["y"]
    publisher = Publisher(script.journal)
    script.add(ev.RunResumed, settings=script.state.settings)
    for _ in range(5):
        script.attempt("revert", 0.4)
    publisher.close()
    page.wait_for_selector("#round-main-007-1", state="attached")
    page.wait_for_load_state()
    assert page.locator("#case-main-2[open]").bounding_box()["y"] == pytest.approx(top, abs=2)
    assert page.evaluate("document.activeElement.parentElement.id") == "case-main-2"
    assert "Running" in page.inner_text("#status")


def test_a_section_link_leads_to_a_place_that_is_kept_when_the_next_round_comes(tmp_path, page):
    script = opened(page, with_cases(tmp_path / "run"), "rounds/main-002.html")
    page.click(".contents >> text=Checks")
    page.evaluate("scrollBy(0, 200)")
    checks = page.locator("section", has=page.get_by_role("heading", name="Checks"))
    assert checks.bounding_box()["y"] == pytest.approx(-200, abs=2)
    add_attempts(script, 1)
    write_all(script.state, script.recording)
    page.wait_for_selector("[rel=next]")
    page.wait_for_load_state()
    assert checks.bounding_box()["y"] == pytest.approx(-200, abs=2)


def test_an_open_page_notices_that_its_run_has_died(tmp_path, page):
    page.clock.install()
    opened(page, Script(tmp_path / "run"))
    assert page.is_hidden("#dead")
    page.clock.fast_forward(60_000)
    page.wait_for_selector("#dead")
    assert page.is_hidden("#status")


def test_a_dot_leads_to_its_round_whose_checks_fit_a_desktop(tmp_path, page):
    page.set_viewport_size({"width": 1280, "height": 800})
    script = Script(tmp_path / "run")
    script.baseline(0.5)
    script.attempt(
        "revert", 0.4, checks=(ev.Check(name="Tests", command="a/" * 300, ok=True, result="passed"),)
    )
    opened(page, script)
    page.click("svg.wide a .dropped")
    page.wait_for_url("**/rounds/main-001.html")
    assert page.evaluate(CELLS_OUT_OF_VIEW) == 0


def test_cases_are_found_by_result_tag_and_text(tmp_path, page):
    opened(page, with_cases(tmp_path / "run"), "dashboard/cases-main.html")

    def shown():
        return [
            text.split()[2].rstrip(",")
            for text in page.locator(".case:not([hidden]) summary").all_text_contents()
        ]

    assert len(shown()) == 30
    page.select_option("[name=marks]", "broken")
    assert shown() == ["c20"]
    page.select_option("[name=marks]", "fixed")
    page.select_option("[name=tags]", "odd")
    assert shown() == ["c1"]
    page.select_option("[name=marks]", "")
    page.fill("[name=text]", "Ticket 27")
    assert shown() == ["c27"]


def test_the_dashboard_folder_can_be_served_alone(tmp_path, page):
    script = typical(tmp_path / "run")
    write_all(script.state, script.recording)
    handler = partial(SimpleHTTPRequestHandler, directory=script.run_dir / "dashboard")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        with page.expect_response("**/state.js?*") as polled:
            page.goto(f"http://127.0.0.1:{server.server_port}/")
        assert polled.value.ok
        assert page.evaluate("getComputedStyle(document.body).margin") == "0px"
        page.goto("about:blank")
        server.shutdown()
