"""The page, in a real browser."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import program
from tests.serving.conftest import MARKUP


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """It must end without a fault in a script, and without having asked another host."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
        yield page
        assert not faults


def facts(page):
    return page.locator("#hits .facts")


def test_typing_filtering_and_sharing_a_search(page, client):
    page.goto(client.url)
    expect(page.get_by_role("status")).to_have_text("201 documents")
    page.keyboard.type("harb")
    expect(page.locator("mark").first).to_have_text("harbour")
    expect(page.get_by_role("status")).to_have_text("Results for harbour")

    page.get_by_label("topic").select_option("topic=music")
    expect(facts(page).filter(has_text="music")).to_have_count(10)
    shared, results = page.url, facts(page).all_inner_texts()
    page.go_back()
    expect(facts(page).filter(has_text="sea")).to_have_count(10)

    page.goto(shared)
    expect(facts(page)).to_have_text(results)
    expect(page.get_by_role("searchbox")).to_have_value("harb")
    expect(page.get_by_label("topic")).to_have_value("topic=music")
    page.get_by_role("button", name="More results").click()
    expect(facts(page)).to_have_count(20)


def test_the_keyboard_alone_leads_to_more_like_this(page, client):
    page.goto(f"{client.url}/?q=violin")
    second = facts(page).nth(1).inner_text().split()[0]
    for key in ("ArrowDown", "ArrowDown", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text(f"Documents like {second}")
    expect(facts(page).filter(has_text="music")).to_have_count(10)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_an_input_method_searches_only_for_what_it_has_composed(page, client):
    asked = []
    page.on("request", lambda request: "search?" in request.url and asked.append(request.url))
    page.goto(client.url)
    page.get_by_role("searchbox").click()
    session = page.context.new_cdp_session(page)
    session.send("Input.imeSetComposition", {"text": "bei", "selectionStart": 3, "selectionEnd": 3})
    page.wait_for_timeout(400)
    session.send("Input.insertText", {"text": "北京"})
    expect(page.locator("mark").first).to_have_text("北京")
    assert len(asked) == 1


def test_a_documents_text_stays_text_and_fits_a_phone(page, client):
    page.set_viewport_size({"width": 320, "height": 600})
    page.goto(f"{client.url}/?q=endeavour")
    page.get_by_label("topic").select_option(label="<i>a=b</i>")
    expect(page.locator("#hits h2")).to_have_text([MARKUP])
    expect(page.locator(".snippet")).to_have_text(f"😀😀 Endeavour {MARKUP}")
    expect(page.locator("mark")).to_have_text("Endeavour")
    page.get_by_text("Whole passage").click()
    assert page.locator("main img, main script, main b, header i").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_the_page_asks_for_the_token_and_keeps_it_out_of_the_address(page, guarded):
    page.goto(f"{guarded.url}/?q=ship")
    for token, status in (("wrong", "That is not the token."), ("a-secret", "The best 10 results")):
        page.get_by_label("token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_have_text(status)
    assert page.url.endswith("/?q=ship")


def test_the_openapi_page_lists_the_routes(page, client):
    page.goto(f"{client.url}/docs")
    for route in ("/search", "/v1/embeddings", "/health"):
        expect(page.locator(f"[data-path='{route}']")).to_be_visible()
