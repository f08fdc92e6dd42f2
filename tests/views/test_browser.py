import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from agent.goal.model import Track
from agent.views.files import Publisher, write_all
from tests.support.journals import TICKETS, Script, add_attempts, hostile, typical

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """A phone. The test fails on any console message, script error or request for more than a file."""
    page, faults = browser.new_page(viewport={"width": 375, "height": 700}), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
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
    write_all(script.run_dir, script.record, script.recording)
    for path in [script.run_dir / "dashboard/index.html", *sorted(script.run_dir.glob("rounds/*.html"))[:2]]:
        page.goto(path.as_uri())
        assert page.evaluate("[window.hacked, document.querySelector('main script, img')]") == [None, None]
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        for link in map(urlsplit, page.evaluate("[...document.links].map(link => link.href)")):
            target = Path(unquote(link.path))
            assert target.is_file()
            assert not link.fragment or f'id="{link.fragment}"' in target.read_text(encoding="utf-8")


def test_a_keyboard_reaches_a_rounds_prompt_and_reads_it_as_text(tmp_path, page):
    script = hostile(tmp_path / "run")
    write_all(script.run_dir, script.record, script.recording)
    page.goto((script.run_dir / "rounds/main-001.html").as_uri())
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == "Prompt":
            break
    page.keyboard.press("Enter")
    prompt = page.inner_text("details[open] pre")
    assert "<script>window.hacked=1</script>" in prompt and r"\x1b[2J\u202e 退款" in prompt


def test_an_open_page_follows_the_run_and_keeps_the_readers_place(tmp_path, page):
    script = Script(tmp_path / "run", TICKETS)
    script.baseline(0.5)
    script.attempt("keep", 0.6)
    publisher = Publisher(script.run_dir, script.record, script.recording)
    script.journal.listeners.append(publisher.on_event)
    page.goto((script.run_dir / "dashboard/index.html").as_uri())
    page.click("#case-main-2 summary")
    top = page.locator("#case-main-2").bounding_box()["y"]
    add_attempts(script, 6)
    publisher.close()
    page.wait_for_selector("#round-main-007-1", state="attached")
    page.wait_for_load_state()
    assert page.locator("#case-main-2[open]").bounding_box()["y"] == pytest.approx(top, abs=2)
    assert page.evaluate("document.activeElement.parentElement.id") == "case-main-2"
