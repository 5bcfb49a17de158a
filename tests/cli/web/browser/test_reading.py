"""What is on the page can be read."""

import pytest
from playwright.sync_api import expect

from .steps import follow


def overlap(one, other):
    one, other = one.bounding_box(), other.bounding_box()
    return all(
        one[at] + 1 < other[at] + other[size] and other[at] + 1 < one[at] + one[size]
        for at, size in (("x", "width"), ("y", "height"))
    )


@pytest.mark.parametrize(("width", "height"), [(1366, 768), (375, 667)])
def test_a_suggestion_covers_nothing_and_numbers_stand_apart(open_tab, width, height):
    page = open_tab()
    page.set_viewport_size({"width": width, "height": height})
    follow(page, "game=four_by_four:duel&moves=Ra1+Gb1+Ba2+Rb2")  # Yellow scores by covering b2.
    expect(page.locator("#totals li")).to_have_text(["Seat 0: 0", "Seat 1: 0"])
    page.click("#analysis summary")
    cell = page.locator(".cell[data-name=b2]:has(.thought)")
    expect(cell).to_have_count(1)
    for part in ("> .piece:not(.ghost)", ".gain"):
        assert not overlap(cell.locator(".thought"), cell.locator(part))
    expect(page.locator("#value")).to_contain_text("% for seat 0, ")
    is_cut = "all => all.some(each => each.scrollWidth > each.clientWidth)"
    assert not page.eval_on_selector_all("html, td.line", is_cut)


def test_the_solvers_verdicts_say_whose_they_are(open_tab):
    page = open_tab()
    follow(page, "game=connect_four&moves=44556")
    page.click("#analysis summary")
    page.check("#solver")
    expect(page.locator("#marks")).to_contain_text("its result for yellow")
    expect(page.locator(".verdict")).to_have_text(["loss"] * 7)
