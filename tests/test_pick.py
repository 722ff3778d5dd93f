import asyncio
import shlex

from ctrlgen.cli.pick_screen import PickScreen
from ctrlgen.cli.picking import Picking, command_line
from ctrlgen.request import make_request

SOURCE = (
    "Heavy snow closed the main road to the coast on Sunday [/bold] and stranded 3,000 drivers "
    "who had been waiting for the road to open, police said."
)


def drive(shipped, *steps, **controls):
    """Press each list of keys. Gives the choices, and the text panel after each list."""
    picking = Picking(shipped, make_request(SOURCE, controls))
    panels = []

    async def press():
        screen = PickScreen(picking)
        async with screen.run_test(size=(50, 24)) as pilot:
            for keys in steps:
                await pilot.press(*keys)
                while any(not worker.is_finished for worker in screen.workers):
                    await pilot.pause(0.02)
                panels.append(str(screen.text.content))
            await pilot.press("q")

    asyncio.run(press())
    return picking, panels


def test_space_cycles_a_word_and_the_text_follows(shipped):
    _, (kept, dropped, opened) = drive(shipped, ["right"] * 10 + ["space"], ["space"], ["space"])
    assert "Sunday" in kept.splitlines()[0] and "keep: Sunday" in kept
    assert "Sunday" not in dropped.splitlines()[0] and "drop: Sunday" in dropped
    assert opened == shipped.generate(SOURCE).text


def test_the_printed_command_reproduces_the_text(shipped, cli):
    picking, (panel,) = drive(shipped, ["d"] + ["right"] * 13 + ["k"], max_chars=60)
    assert (picking.request().keep, picking.request().drop) == (("3,000",), ("Heavy",))
    options = shlex.split(shlex.join(command_line(picking.request())))
    assert cli("generate", "-t", SOURCE, *options)[1].strip() == panel.splitlines()[0]


def test_down_moves_a_line_and_up_comes_back(shipped):
    picking, _ = drive(shipped, ["down", "k", "up", "d"])
    assert picking.request().drop == ("Heavy",) and picking.request().keep[0] in ("coast", "on")


def test_keeping_a_word_lifts_the_drop_of_its_twin(shipped):
    picking, _ = drive(shipped, ["right"] * 5 + ["k"], drop="roads")
    assert (picking.request().keep, picking.request().drop) == (("road",), ())


def test_p_shows_paraphrases(shipped):
    _, (panel,) = drive(shipped, ["p"])
    assert len(set(panel.splitlines())) == 5


def test_impossible_choices_show_why(shipped):
    _, (panel,) = drive(shipped, ["k", "right", "k"], max_words=1)
    assert "over the limit" in panel
