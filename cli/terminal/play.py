"""Playing a game in the terminal."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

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
    """A game between agents and people, who type their moves and commands.

    Args:
        live: The game to go on with.
        players: The agent in each seat, or None where a person plays.
        seed: The seed with which agents break ties.
    """

    def __init__(self, live: LiveGame, players: Sequence[Player | None], seed: int) -> None:
        self.live = live
        self.seed = seed
        self.names = [player.name if player else PERSON for player in players]
        self.output = console()
        self._agents = {seat: BoardAgent(player) for seat, player in enumerate(players) if player}
        self._has_person = len(self._agents) < len(players)
        self._commands: dict[str, Callable[[], None]] = {
            "undo": self._undo,
            "hint": self._hint,
            "rules": self._rules,
            "help": self._help,
            "?": self._help,
        }

    def run(self) -> None:
        """Play until the person quits or the input ends; with no person, until the game ends."""
        for agent in self._agents.values():
            agent.player.begin(make_streams(self.seed, 1))
        if self._has_person:
            self._play_with_people()
        else:
            self._watch_agents()

    def save(self, path: Path) -> None:
        """Add the game as it stands to a file of games."""
        number = add_game(path, self.live.record(self.names))
        self._say(f"Saved as game {number} of {path}.")

    def _watch_agents(self) -> None:
        """Show every position of a game between agents."""
        self._show()
        while self.live.mover is not None:
            self._let_move(self._agents[self.live.mover])
            self._show()

    def _play_with_people(self) -> None:
        """Show the board and read a line whenever no agent is to move, also after the game."""
        self._help()
        shown = None
        while True:
            while self.live.mover in self._agents:
                self._let_move(self._agents[self.live.mover])
            if self.live is not shown:
                self._show()
                shown = self.live

            line = self._prompt()
            if line is None or line.lower() in ("quit", "exit", "q"):
                return
            try:
                self._obey(line)
            except (ValueError, RuntimeError) as error:
                self._say(f"{printable(str(error))}.")
            except OSError as error:
                self._say(f"Not saved: {error.strerror}.")

    def _show(self) -> None:
        show_board(self.output, self.live, self.names)
        if self.live.mover is None:
            self._say(f"{self.live.scene.status}.")

    def _let_move(self, agent: BoardAgent) -> None:
        with progress_bar(console(stderr=True), f"{agent.player.name} is thinking", None):
            after = agent.move(self.live, self.seed)
        self._advance(after)

    def _advance(self, after: LiveGame) -> None:
        self.live = after
        self._say(describe_last_move(after, self.names))

    def _prompt(self) -> str | None:
        """Return the next line that is typed, or None at the end of the input."""
        mover = self.live.mover
        prompt = "undo, save or quit" if mover is None else self.live.game.seat_name(mover)
        print(f"{prompt}> ", end="", flush=True)

        line = sys.stdin.readline() if sys.stdin else ""
        if not line.endswith("\n") or not sys.stdin.isatty():
            print()  # A terminal would have echoed the end of the line.
        if not line:
            return None
        return line.strip().removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")  # A byte order mark.

    def _obey(self, line: str) -> None:
        """Carry out a typed command, or play a typed move."""
        if len(line) > MAX_LINE:
            raise ValueError(f"a line may have at most {MAX_LINE} characters")
        words = line.split()
        if not words:
            return

        if words[0].lower() == "save":
            self._save_as(line.lstrip()[len("save") :].strip())
        elif line.lower() in self._commands:
            self._commands[line.lower()]()
        else:
            action = self.live.game.parse_move("".join(words))
            self._advance(self.live.play(action))

    def _save_as(self, file_name: str) -> None:
        """Save to a typed file name, which may be in quotes, or with none to a new file."""
        if file_name:
            self.save(Path(file_name.strip("\"'")).expanduser())
        else:
            self.save(first_unused(Path(), "game", ".jsonl"))

    def _undo(self) -> None:
        """Take back the last move of a person, and the agents' moves since."""
        turns = self.live.turns()
        by_people = [index for index, turn in enumerate(turns) if turn.seat not in self._agents]
        if not by_people:
            raise ValueError("There is no move of yours to take back")

        length = by_people[-1]
        self.live = self.live.rewound(length)
        taken_back = ", ".join(turn.move for turn in turns[length:])
        self._say(f"Took back {taken_back}.")

    def _hint(self) -> None:
        """Suggest the move of the pretrained network, or of minimax if the game has no network."""
        live = self.live
        game = live.game
        live.require_unfinished()
        if not has_pretrained(game):
            adviser = Player(HINT_WITHOUT_NETWORK, make_agent(HINT_WITHOUT_NETWORK, game))
            after = live.let_move(adviser, self.seed)
            self._say(f"Hint: {after.written_moves()[-1]}.")
            return

        # These import torch, which a game between baselines and people does not otherwise need.
        from ...agents import load_model
        from ...agents.search.analysis import analyse

        analysis = analyse(load_model("pretrained", game), live.position, HINT_SIMULATIONS)
        move = game.format_move(analysis.best)
        share = analysis.shares[live.mover]
        self._say(f"Hint: {move}. Your expected share of the win is {share:.0%}.")

    def _rules(self) -> None:
        for rule in self.live.game.brief_rules:
            self.output.print(f"- {rule}")

    def _help(self) -> None:
        example = self.live.game.format_move(self.live.game.actions // 2)
        self._say(f"Type a move, such as {example}, or {COMMANDS}.")

    def _say(self, message: str) -> None:
        say(self.output, message)
