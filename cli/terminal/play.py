"""Playing in the terminal."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from rich.console import Console

from ...agents import make_agent
from ...agents.player import Player
from ...agents.pretrained import has_pretrained
from ...core.console import console, progress_bar, say
from ...core.folders import first_unused
from ...envs.kernels.randomness import make_streams
from ...training.evaluation.records import add_game
from ..live_game import PERSON, BoardAgent, LiveGame
from .board import describe_last_move, printable, show_board

HINT_SIMULATIONS = 400
HINT_WITHOUT_NETWORK = "minimax:3"
MAX_LINE = 1000
COMMANDS = "undo, hint, save [FILE], rules, help or quit"


class TerminalGame:
    """`players` has None for each seat that a person plays."""

    def __init__(self, live: LiveGame, players: Sequence[Player | None], seed: int) -> None:
        self.live, self.players, self.seed = live, players, seed
        self.names = [player.name if player else PERSON for player in players]
        self._agents = [player and BoardAgent(player) for player in players]
        self.output: Console = console()
        self._commands: dict[str, Callable[[], None]] = {
            "undo": self._undo,
            "hint": self._hint,
            "rules": self._rules,
            "help": self._help,
            "?": self._help,
        }

    def run(self) -> None:
        """Until the person quits or the input ends; with no person, until the game does."""
        for player in filter(None, self.players):
            player.begin(make_streams(self.seed, 1))
        if None in self.players:
            self._help()
        shown = None
        while True:
            mover = self.live.mover
            player = None if mover is None else self.players[mover]
            if shown is not self.live and (player is None or None not in self.players):
                shown = self.live
                show_board(self.output, shown, self.names)
                if mover is None:
                    self._say(f"{shown.scene.status}.")
            if player:
                with progress_bar(console(stderr=True), f"{player.name} is thinking", None):
                    after = self._agents[mover].move(self.live, self.seed)
                self._advance(after)
            elif None not in self.players or not self._ask():
                return

    def save(self, path: Path) -> None:
        number = add_game(path, self.live.record(self.names))
        self._say(f"Saved as game {number} of {path}.")

    def _ask(self) -> bool:
        """Obey one line of input, and return whether to go on."""
        mover = self.live.mover
        who = "undo, save or quit" if mover is None else self.live.game.seat_name(mover)
        if (line := _read_line(f"{who}> ")) is None:
            return False
        word, rest = [*line.split(maxsplit=1), "", ""][:2]
        if line.lower() in ("quit", "exit", "q"):
            return False
        try:
            if len(line) > MAX_LINE:
                raise ValueError(f"a line may have at most {MAX_LINE} characters")
            if word.lower() == "save":
                typed = Path(rest.strip("\"'")).expanduser()
                self.save(typed if rest else first_unused(Path(), "game", ".jsonl"))
            elif line.lower() in self._commands:
                self._commands[line.lower()]()
            elif line:
                action = self.live.game.parse_move("".join(line.split()))
                self._advance(self.live.play(action))
        except (ValueError, RuntimeError) as error:
            self._say(f"{printable(str(error))}.")
        except OSError as error:
            self._say(f"Not saved: {error.strerror}.")
        return True

    def _advance(self, live: LiveGame) -> None:
        self.live = live
        self._say(describe_last_move(live, self.names))

    def _undo(self) -> None:
        """Take back the last move of a person, and the agents' moves since."""
        turns = self.live.turns()
        own = [index for index, turn in enumerate(turns) if self.players[turn.seat] is None]
        if not own:
            raise ValueError("There is no move of yours to take back")
        self.live = self.live.rewound(own[-1])
        self._say(f"Took back {', '.join(turn.move for turn in turns[own[-1] :])}.")

    def _hint(self) -> None:
        live, game = self.live, self.live.game
        live.require_unfinished()
        if not has_pretrained(game):
            adviser = Player("", make_agent(HINT_WITHOUT_NETWORK, game))
            self._say(f"Hint: {live.let_move(adviser, self.seed).turns()[-1].move}.")
            return
        from ...agents import load_model
        from ...agents.search.analysis import analyse

        seen = analyse(load_model("pretrained", game), live.position, HINT_SIMULATIONS)
        share = f"{seen.shares[live.mover]:.0%}"
        self._say(
            f"Hint: {game.format_move(seen.best)}. Your expected share of the win is {share}."
        )

    def _rules(self) -> None:
        for rule in self.live.game.brief_rules:
            self.output.print(f"- {rule}")

    def _help(self) -> None:
        example = self.live.game.format_move(self.live.game.actions // 2)
        self._say(f"Type a move, such as {example}, or {COMMANDS}.")

    def _say(self, message: str) -> None:
        say(self.output, message)


def _read_line(prompt: str) -> str | None:
    """None at the end of the input."""
    print(prompt, end="", flush=True)
    line = sys.stdin.readline() if sys.stdin else ""
    if not line.endswith("\n") or not sys.stdin.isatty():
        print()  # A terminal would have echoed the line's end.
    return line.strip().removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}") if line else None
