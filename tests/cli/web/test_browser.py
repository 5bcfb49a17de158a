"""Whole games in headless Chromium."""

import json
import random
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from fourfold.envs import get_game
from fourfold.training import read_games

from ...helpers import FIXTURES
from ...reference import lively_move, reference_for
from .serving import serving

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="the browser tests need chromium on the PATH")

PATIENCE_MS = 120_000  # The server may have kernels to compile.
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    # No name resolves, so the browser can reach nothing but the server.
    flags = ["--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture(scope="module")
def address():
    with serving("connect_four") as port:
        yield f"http://127.0.0.1:{port}/"


@pytest.fixture
def open_tab(browser, address):
    context, problems = browser.new_context(), []
    context.set_default_timeout(PATIENCE_MS)
    context.on("weberror", lambda error: problems.append(error.error))
    context.on("request", lambda sent: address in sent.url or problems.append(sent.url))

    def new_tab():
        page = context.new_page()
        page.goto(address)
        expect(page.locator("#status")).to_have_text("Seat 0 to move")
        return page

    yield new_tab
    context.close()
    assert not problems


def saved_game(page):
    with page.expect_download() as download:
        page.click("#save")
    (record,) = read_games(download.value.path())
    return record


def seat_people(page, seats):
    expect(page.locator(".seat")).to_have_count(seats)
    for seat in range(1, seats):
        page.get_by_label(f"Who plays seat {seat}").select_option("human")


def test_a_whole_game_of_connect_four_against_pretrained(open_tab):
    page, moves = open_tab(), 0
    while "wins" not in page.inner_text("#status"):
        column = page.locator(".cell.legal").first.get_attribute("data-name")[len("column ")]
        page.keyboard.press(column)
        moves += 2
        expect(page.locator("#counter")).to_have_text(f"{moves} / {moves}")
    expect(page.locator("#status")).to_have_text("Seat 1 wins")
    assert page.locator(".cell.marked").count() >= 4
    record = saved_game(page)
    assert (record.players, record.rewards) == (("human", "pretrained"), (-1, 1))

    page.click("#undo")
    expect(page.locator("#counter")).to_have_text(f"{moves - 2} / {moves - 2}")


def test_a_whole_game_of_teams_follows_the_literal_rules(open_tab):
    page, name = open_tab(), "four_by_four:teams"
    page.set_viewport_size({"width": 360, "height": 740})
    page.select_option("#game", name)
    seat_people(page, 4)
    reference, chance, actions = reference_for(name), random.Random(0), []
    while not reference.over:
        expect(page.locator("#status")).to_contain_text(f"Seat {reference.player} to move")
        actions.append(lively_move(reference, chance))
        colour, cell = divmod(actions[-1], 64)
        page.locator("#hand button").nth(colour).click()
        legal = [move for move in reference.legal() if move // 64 == colour]
        scoring = [move for move in legal if reference.scores(move)]
        for selector, moves in ((".cell.legal", legal), (".cell.scores", scoring)):
            shown = page.eval_on_selector_all(selector, "all => all.map(c => +c.dataset.key)")
            assert shown == [move % 64 for move in moves]
        page.locator(".cell").nth(cell).click()
        reference.play(actions[-1])
        expect(page.locator("#counter")).to_have_text(f"{len(actions)} / {len(actions)}")

    record = saved_game(page)
    assert (record.actions, record.finished) == (actions, True)
    assert page.locator(".total").all_inner_texts() == [str(total) for total in record.totals]
    assert page.locator(".seat.won").count() == sum(reward > 0 for reward in record.rewards)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_keyboard_plays_and_illegal_moves_are_explained(open_tab):
    page = open_tab()
    page.select_option("#game", "four_by_four:duel")
    expect(page.locator(".cell")).to_have_count(64)
    seat_people(page, 2)
    page.locator(".cell").first.focus()
    for key in ("y", "ArrowDown", "Enter", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#problem")).to_have_text("Yb2 cannot be played: a2 next door is yellow")
    page.fill("#move", "gb2")
    page.keyboard.press("Enter")
    expect(page.locator("#log button")).to_have_text(["1.Ya2", "2.Gb2"])


def test_tabs_keep_their_own_games_also_through_a_reload(open_tab):
    tabs = {"1": open_tab(), "7": open_tab()}
    for column, page in tabs.items():
        page.keyboard.press(column)
    for column, page in tabs.items():
        expect(page.locator("#counter")).to_have_text("2 / 2")
        page.reload()
        expect(page.locator("#log button").first).to_have_text(f"1.{column}")


def test_the_analysis_shows_policy_values_and_verdicts(open_tab):
    page = open_tab()
    seat_people(page, 2)
    page.click("#analysis summary")
    page.check("#solver")
    page.keyboard.type("445566")  # While the solver is busy with the hardest position of all.
    expect(page.locator("#counter")).to_have_text("6 / 6")
    for column in (3, 7):
        expect(page.locator(".verdict").nth(column - 1)).to_have_text("win")
    expect(page.locator(".thought.best")).to_have_count(1)
    lines = page.eval_on_selector_all("#chart .value", "all => all.map(l => l.points.length)")
    assert lines == [7, 7]


def test_saved_games_can_be_stepped_through_and_their_names_stay_text(open_tab, tmp_path):
    games = [json.loads(line) for line in (FIXTURES / "games_v1.jsonl").read_text().splitlines()]
    games[1]["players"][0] = "<img src=x>"
    (tmp_path / "games.jsonl").write_text("\n".join(map(json.dumps, games)))
    count, page = len(get_game(games[1]["game"]).parse_moves(games[1]["moves"])), open_tab()
    page.set_input_files("#file", tmp_path / "games.jsonl")
    page.select_option("#saved", "1")
    expect(page.locator(".seat").first).to_contain_text("Played by <img src=x>")
    for button, shown in (("#forward", 1), ("#to-end", count), ("#back", count - 1)):
        page.click(button)
        expect(page.locator("#counter")).to_have_text(f"{shown} / {count}")
