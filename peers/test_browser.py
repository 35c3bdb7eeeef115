"""The site in Chromium."""

import os
from pathlib import Path

import pytest
from conftest import free_port, need
from playwright.sync_api import expect, sync_playwright

PAGES = "/ /search?q=words /leaderboards /ranking /spec?spec=legacy /advisories /how-we-verify /adoption-index /api"


@pytest.fixture
def browse():
    """Opens pages, none of which may write an error to the console."""
    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need("chromium"))

        def open_page(**options):
            page = browser.new_page(**options)
            page.on("console", lambda message: message.type == "error" and errors.append(message.text))
            page.on("pageerror", lambda error: errors.append(str(error)))
            return page

        yield open_page
    assert errors == []


def assert_accessible(page):
    page.evaluate((Path(need("biome")).parents[1] / "axe-core/axe.min.js").read_text())
    found = page.evaluate("axe.run({preload: false})")["violations"]
    serious = [(it["id"], it["nodes"][0]["html"]) for it in found if it["impact"] in ("serious", "critical")]
    assert serious == [], page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


def test_from_search_to_a_receipt_by_keyboard_and_without_javascript(probed, site, browse):
    page = browse(java_script_enabled=False)
    page.goto(site)
    page.get_by_role("searchbox").fill("count letters")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="words", exact=True).press("Enter")
    expect(page.get_by_text("current, 2026-07-28")).to_be_visible()
    page.get_by_role("link", name="receipt").first.press("Enter")
    expect(page.locator("pre")).to_contain_text("Counts the letters of a word.")


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_every_page_is_accessible(probed, site, browse, width, scheme):
    page = browse(viewport={"width": width, "height": 800}, color_scheme=scheme)
    for path in [*PAGES.split(), "/playground", f"/servers/{probed}"]:
        page.goto(site + path)
        assert_accessible(page)
    page.get_by_role("link", name="receipt").first.click()
    page.wait_for_url("**/receipts/*")
    assert_accessible(page)


def test_a_snippet_is_copied_and_is_a_config(home, probed, sdk_server, site, browse):
    page = browse(permissions=["clipboard-read", "clipboard-write"])
    page.goto(f"{site}/servers/{probed}")
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    (home.folder / "copied.json").write_text(page.evaluate("navigator.clipboard.readText()"))
    (home.folder / "codex.toml").write_text(page.locator("details pre.copy").last.text_content())
    servers = home.json("list", "--json", "copied.json", "codex.toml")["servers"]
    assert [(server["name"], server["type"]) for server in servers] == [("words", "local_http")] * 2


def test_a_modern_call_needs_its_confirmation(probed, site, browse):
    page = browse()
    page.goto(f"{site}/servers/{probed}")
    page.get_by_role("link", name="Try it in the playground").click()
    page.get_by_role("button", name="Connect").click()
    expect(page.get_by_role("status")).to_contain_text("revision 2026-07-28, with 2 tools")
    page.get_by_label("word").fill("<b>assay")
    for button, outcome in [("Cancel", "It was not called"), ("Call it", '"result": 8')]:
        page.get_by_role("button", name="Call", exact=True).click()
        expect(page.get_by_role("dialog")).to_contain_text("<b>assay")
        assert_accessible(page)
        page.get_by_role("button", name=button).click()
        expect(page.locator("#answer")).to_contain_text(outcome)
    page.get_by_role("button", name="greet").click()
    page.get_by_label("name", exact=True).fill("Ada")
    page.get_by_label("loudly").select_option("true")
    page.get_by_role("button", name="Call", exact=True).click()
    expect(page.locator("#answer")).to_contain_text("HELLO, ADA")
    assert_accessible(page)


@pytest.mark.parametrize(("mode", "path"), [("streamableHttp", "mcp"), ("sse", "sse")])
def test_a_legacy_call(start, site, browse, mode, path):
    port, page = free_port(), browse()
    start(port, "env", "-i", f"PATH={os.environ['PATH']}", f"PORT={port}", need("mcp-server-everything"), mode)
    page.goto(f"{site}/playground?url=http://127.0.0.1:{port}/{path}")
    page.get_by_role("button", name="Connect").click()
    expect(page.get_by_role("status")).to_contain_text("revision 2025-11-25")
    page.get_by_role("button", name="get-tiny-image").click()
    page.get_by_role("button", name="Call", exact=True).click()
    expect(page.locator("#answer img")).to_have_js_property("naturalWidth", 20)
