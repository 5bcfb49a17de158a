"""Drawing the board in the terminal. Letters and brackets say all that its colours do."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from ...envs.tabletop import Cell, Piece, Tabletop
from ..live_game import LiveGame


def printable(text: str) -> str:
    """Return text from a file with `?` for each control character, which a terminal would obey."""
    return "".join(character if character.isprintable() else "?" for character in text)


def show_board(output: Console, live: LiveGame, names: Sequence[str]) -> None:
    """Print the present position, and below it a line for each seat, whose players are `names`."""
    scene = live.scene
    tabletop = live.game.lay_out(scene)
    if tabletop is None:
        lines = [Text(live.game.draw_text(scene.state))]
    else:
        lines = [*_draw_grid(tabletop), Text(), *_draw_seats(live, tabletop, names)]
    output.print(Text("\n").join([Text(), *lines]), soft_wrap=True)


def describe_last_move(live: LiveGame, names: Sequence[str]) -> str:
    """Return a line that says who played what, and one more for each seat that was skipped."""
    game = live.game
    turn = live.turns()[-1]
    mover = f"{game.seat_name(turn.seat)}, {printable(names[turn.seat])},"
    score = f" and scores {turn.points}" if turn.points else ""

    lines = [f"{len(live.actions)}. {mover} plays {turn.move}{score}."]
    lines += [f"{game.seat_name(seat)} cannot move, and is skipped." for seat in turn.skipped]
    return "\n".join(lines)


def _draw_grid(tabletop: Tabletop) -> list[Text]:
    """Return the board's lines. Its column labels go below it if its rows have no labels."""
    width = len(tabletop.column_labels)
    rows = []
    for row in range(len(tabletop.cells) // width):
        label = tabletop.row_labels[row] if tabletop.row_labels else " "
        cells = tabletop.cells[row * width : (row + 1) * width]
        drawn_cells = [_draw_cell(cell, tabletop.pieces) for cell in cells]
        rows.append(Text.assemble(f" {label}", *drawn_cells))

    heading = Text("  " + "".join(f" {label} " for label in tabletop.column_labels))
    return [heading, *rows] if tabletop.row_labels else [*rows, heading]


def _draw_cell(cell: Cell, pieces: Sequence[Piece]) -> Text:
    """Return a cell as three characters: `[X]` is the last move, and `(X)` is marked."""
    if cell.piece is None:
        return Text(" . ", "dim")

    if cell.is_last:
        frame = "[{}]"
    elif cell.is_marked:
        frame = "({})"
    else:
        frame = " {} "

    piece = pieces[cell.piece]
    if cell.face_down:
        return Text(frame.format(piece.letter.lower()), f"{piece.colour} on grey15")
    return Text(frame.format(piece.letter), _face_up_style(piece))


def _face_up_style(piece: Piece) -> str:
    return f"bold #000000 on {piece.colour}"


def _draw_seats(live: LiveGame, tabletop: Tabletop, names: Sequence[str]) -> list[Text]:
    """Return a line for each seat, with its player, and any reserve and points that it has."""
    game = live.game
    totals = live.position.totals()[0]
    name_width = max(map(len, names))

    lines = []
    for index, seat in enumerate(tabletop.seats):
        marker = ">" if index == live.mover else " "
        line = Text(f"{marker} {game.seat_name(index)}  ")
        line.append(printable(names[index]).ljust(name_width))
        for piece, count in zip(tabletop.pieces, seat.reserve, strict=False):
            line.append("  ")
            line.append(piece.letter, _face_up_style(piece) if count else "dim")
            line.append(str(count))
        if seat.points is not None:
            line.append(f"  points {seat.points}")
        if seat.ally is not None:
            line.append(f"  total {totals[index]} with {game.seat_name(seat.ally)}")
        lines.append(line)
    return lines
