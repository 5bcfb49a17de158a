"""The board in the terminal. Letters and brackets say all that its colours do."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from ...envs.tabletop import Cell, Piece, Tabletop
from ..live_game import LiveGame


def printable(text: str) -> str:
    """Text from a file, without the control characters that a terminal would obey."""
    return "".join(each if each.isprintable() else "?" for each in text)


def show_board(output: Console, live: LiveGame, names: Sequence[str]) -> None:
    game, scene = live.game, live.scene
    if (tabletop := game.lay_out(scene)) is None:
        lines = [Text(game.draw_text(scene.state))]
    else:
        lines = [*_grid(tabletop), Text(), *_seats(live, tabletop, names)]
    output.print(Text("\n").join([Text(), *lines]), soft_wrap=True)


def describe_last_move(live: LiveGame, names: Sequence[str]) -> str:
    game, turn = live.game, live.turns()[-1]
    line = f"{len(live.actions)}. {game.seat_name(turn.seat)}, {printable(names[turn.seat])},"
    line += f" plays {turn.move}{f' and scores {turn.points}' if turn.points else ''}."
    skips = [f"{game.seat_name(seat)} cannot move, and is skipped." for seat in turn.skipped]
    return "\n".join([line, *skips])


def _grid(tabletop: Tabletop) -> list[Text]:
    width, labels = len(tabletop.column_labels), tabletop.row_labels
    rows = [tabletop.cells[first : first + width] for first in range(0, len(tabletop.cells), width)]
    lines = [
        Text.assemble(f" {label}", *(_cell(cell, tabletop.pieces) for cell in row))
        for label, row in zip(labels or " " * len(rows), rows, strict=True)
    ]
    heading = Text("  " + "".join(f" {label} " for label in tabletop.column_labels))
    return [heading, *lines] if labels else [*lines, heading]


def _cell(cell: Cell, pieces: Sequence[Piece]) -> Text:
    if cell.piece is None:
        return Text(" . ", "dim")
    piece, (left, right) = (
        pieces[cell.piece],
        "[]" if cell.is_last else "()" if cell.is_marked else "  ",
    )
    if cell.face_down:
        return Text(left + piece.letter.lower() + right, f"{piece.colour} on grey15")
    return Text(left + piece.letter + right, _face_up(piece))


def _face_up(piece: Piece) -> str:
    return f"bold #000000 on {piece.colour}"


def _seats(live: LiveGame, tabletop: Tabletop, names: Sequence[str]) -> list[Text]:
    game, totals, lines = live.game, live.position.totals()[0], []
    names = [printable(name) for name in names]
    for index, seat in enumerate(tabletop.seats):
        line = Text(f"{'>' if index == live.mover else ' '} {game.seat_name(index)}  ")
        line.append(names[index].ljust(max(map(len, names))))
        for piece, held in zip(tabletop.pieces, seat.reserve, strict=False):
            line.append("  ").append(piece.letter, _face_up(piece) if held else "dim")
            line.append(str(held))
        if seat.points is not None:
            line.append(f"  points {seat.points}")
        if seat.ally is not None:
            line.append(f"  total {totals[index]} with {game.seat_name(seat.ally)}")
        lines.append(line)
    return lines
