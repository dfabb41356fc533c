"""The page in a narrow window, where the sidebar and the panel share a sheet."""

import pytest
from pages import MODELS, has_focus, is_within, parse, search, stack, type_sizes
from playwright.sync_api import expect

PHONE = {"width": 360, "height": 740}


@pytest.mark.parametrize("name", ["bert", "gpt2", "llama", "resnet18"])
def test_the_overview_can_be_read(show, name):
    page = show(MODELS / f"{name}.onnx", **PHONE)
    assert int(page.inner_text("#tools .zoom").rstrip("%")) >= 80
    expect(page.locator(".box.closed:not(.end)").first).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert all(
        is_within(part, page.locator(".viewer"))
        for part in page.locator("header > *, #tools > *:visible").all()
        if part.is_visible()
    )


def test_the_outline_is_walked_without_losing_it_or_the_focus(show):
    page = show(stack(30), **PHONE)
    page.click("text=Outline")
    page.focus("#outline")
    for key in ["ArrowDown", "ArrowDown", "ArrowRight", "ArrowDown"]:
        page.keyboard.press(key)
        assert has_focus(page, "#outline")
    expect(page.locator("#outline [aria-selected=true]")).to_be_visible()
    page.click("text=Details")
    expect(page.locator("#panel h2")).to_have_text("layers.0")


def test_a_link_in_the_sidebar_keeps_the_focus(show):
    page = show(MODELS / "unet.onnx", **PHONE)
    page.locator("#sidebar .need > .link").first.press("Enter")
    expect(page.locator(".box.selected")).to_be_in_viewport()
    assert has_focus(page, "#sidebar .need")


def test_the_sizes_are_one_tab_away_from_a_selection(show):
    page = show(stack(30), **PHONE)
    search(page, "Relu")
    expect(page.locator("#panel")).to_be_visible()
    page.get_by_role("button", name="Sizes").click()
    type_sizes(page, n=3)
    expect(page.locator(".box.selected .label")).to_have_text("[3, 2]")


def test_the_sheet_can_take_the_picture_s_room(show):
    page = show(MODELS / "unet.onnx", **PHONE)
    page.get_by_role("button", name="Enlarge the sheet").click()
    assert page.locator("#sidebar").bounding_box()["height"] > 0.8 * PHONE["height"]
    page.locator("#sidebar .need > .link").first.click()
    expect(page.locator(".box.selected")).to_be_in_viewport()


def test_the_count_of_warnings_leads_to_them(show):
    page = show(parse("g(float[n] x) => (float[?] y) { y = acme.Odd(x) }"), **PHONE)
    search(page, "Odd")
    page.get_by_role("button", name="Sidebar").click()
    page.get_by_role("button", name="1 warning", exact=True).press("Enter")
    expect(page.locator("#sidebar .card.warning")).to_be_in_viewport()
    assert has_focus(page, "#warnings")
