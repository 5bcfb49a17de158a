"""What a person does and sees on the page."""

import json
import os

from playwright.sync_api import expect

from fourfold.training import read_games
from fourfold.training.evaluation.records import parse_games

from ....helpers import FIXTURES

IN_FIREFOX = os.environ.get("TEST_BROWSER") == "firefox"


def saved_game(page):
    if IN_FIREFOX:  # Its driver tells of no downloads.
        with page.expect_response("**/api/record") as answer:
            page.click("#save")
        return parse_games(answer.value.json()["line"], "the answer")[0]
    with page.expect_download() as download:
        page.click("#save")
    (record,) = read_games(download.value.path())
    return record


def seat_people(page, seats):
    expect(page.locator(".seat")).to_have_count(seats)
    for seat in range(1, seats):
        page.get_by_label(f"Who plays seat {seat}").select_option("human")
    expect(page.locator("#waiting")).to_have_attribute("hidden", "")


def expect_moves(page, shown, total=None):
    expect(page.locator("#counter")).to_have_text(f"{shown} / {shown if total is None else total}")


def unfinished(moves):
    ending = {"finished": False, "totals": [0, 0], "rewards": [0, 0]}
    return {"moves": moves, "first_player": 0, "opening_moves": 0} | ending


def write_games(path, *changes):
    """Copies of the stored Connect Four game, with changes to each."""
    game = json.loads((FIXTURES / "games_v1.jsonl").read_text("utf-8").splitlines()[0])
    path.write_text("\n".join(json.dumps(game | each) for each in changes))
    return path


def open_games(page, folder, *changes):
    page.set_input_files("#file", write_games(folder / "games.jsonl", *changes))
    expect(page.locator("#saved")).to_have_value("0")


def follow(page, fragment):
    page.evaluate("fragment => { location.hash = fragment }", fragment)
