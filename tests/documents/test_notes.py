import json
from datetime import UTC, datetime

import pytest

from stepwell import AccessError, ConfigurationError, User
from stepwell.documents.note_times import time_in
from stepwell.language.times.intervals import Interval
from stepwell.testing import ScriptedModel, answer

ANN, BOB = User("ann", "operator"), User("bob", "approver")
SECRET = "the locker code is zebra"


async def said(assistant, request, thread=None):
    return (await assistant.ask(request, thread)).answer


async def test_notes_follow_their_user_and_are_shared_and_forgotten_by_request(desk, db):
    async with desk.open(db=db, embeddings="none", tz="UTC") as assistant:
        ann = assistant.as_user(ANN)
        assert await said(ann, f"Remember that {SECRET}") == f"Noted: {SECRET}"
        await said(ann, "Note that we replaced the seal on 17 June 2025 at 15:00", "t")
    async with desk.open(db=db, embeddings="none", tz="UTC") as assistant:
        ann, bob = assistant.as_user(ANN), assistant.as_user(BOB)
        seal = "- we replaced the seal on 17 June 2025 at 15:00 (2025-06-17 15:00"
        assert await said(ann, "What do you remember?") == f"- {SECRET}\n{seal})"
        assert await said(bob, "What do you remember?") == "You have no notes."
        await said(ann, "Share that with the team", "t")
        assert await said(bob, "Show my notes") == f"{seal}; shared by ann)"
        assert "Only they or an admin" in await said(bob, "Forget the note about the seal")
        assert await said(bob, "Forget my note about the locker") == "You have no note about the locker."
        await said(ann, "Make my note about the seal private")
        assert await bob.notes.list() == []
        assert await said(ann, "Forget the locker code") == f"Forgotten: {SECRET}"
        assert [note.time for note in await ann.notes.list()] == [datetime(2025, 6, 17, 15, tzinfo=UTC)]


async def test_nothing_is_forgotten_on_a_guess(desk):
    async with desk.open(embeddings="none") as assistant:
        for text in ("P-201 has a new seal", "P-202 has a new seal", "P-202 has a new seal"):
            await assistant.notes.add(text)
        assert "Several notes fit" in await said(assistant, "Forget the note about the seal")
        assert "Shall I forget" in await said(assistant, "Forget about the seal")
        for request in ("Forget it", "Forget that", "Forget the filter", "Delete the note on ticket 7"):
            await assistant.ask(request)
        assert (await assistant.ask("Forget all my notes", "t")).status == "needs_input"
        assert len(await assistant.notes.list()) == 2
        await assistant.ask("yes", "t")
        assert await assistant.notes.list() == []


async def test_that_is_the_note_just_spoken_of_in_this_thread(desk):
    async with desk.open(embeddings="none") as assistant:
        await assistant.ask("Remember that the lift is broken", "t")
        await assistant.ask(f"Remember that {SECRET}", "other")
        assert await said(assistant, "Share that with the team", "t") == "Shared with the team: the lift is broken"
        assert await said(assistant, "Make that private", "t") == "Private again: the lift is broken"
        assert await said(assistant, "Forget my last note", "t") == f"Forgotten: {SECRET}"
        assert "Nothing was changed" in await said(assistant, "Forget that", "other")


async def test_a_note_that_names_an_action_starts_none(desk):
    async with desk.open() as assistant:
        for note in ("we restart the redis service", "if tickets are open, restart redis and list them"):
            assert await said(assistant, f"Remember that {note}") == f"Noted: {note}"
    assert desk.trace() == []


async def test_the_python_api_checks_rights_and_input(desk):
    async with desk.open(embeddings="none") as assistant:
        note = await assistant.as_user(ANN).notes.add(SECRET)
        with pytest.raises(ConfigurationError, match="no note"):
            await assistant.as_user(User("root-2", "admin")).notes.share(note.id)
        with pytest.raises(AccessError):
            await assistant.as_user(User("vic", "viewer")).notes.add("x")
        with pytest.raises(ConfigurationError, match="limit is 10,000"):
            await assistant.notes.add("x" * 10_001)


async def test_no_way_of_reading_anothers_thread_shows_their_private_note(desk):
    model = ScriptedModel(answer("It is zebra."), answer("Hello."), answer("I do not know."))
    async with desk.open(embeddings="none") as assistant:
        ann = assistant.as_user(ANN)
        await ann.ask(f"Remember that {SECRET}", "t")
        await ann.ask("What do you remember?", "t")
        assert (await ann.ask("Note that zebra came on 03/04/2025", "asked")).status == "needs_input"
        assert "zebra" not in repr(await assistant.as_user(User("cy")).threads.store("asked"))
    async with desk.open(embeddings="none", model=model) as assistant:
        ann, bob, admin = (assistant.as_user(user) for user in (ANN, BOB, User("cy", "admin", "http")))
        await assistant.users.add("bob", "approver")
        await ann.ask("What opens my locker?", "t")
        await ann.ask("Hi", "t")
        await ann.threads.share("t", ["bob"])
        await bob.threads.fork("t", "copy")
        await bob.threads.import_(export := await bob.threads.export("t"), "imported")
        for reader in (bob, admin):
            seen = [await reader.threads.list(), await reader.state("t"), await reader.threads.store("t")]
            assert "zebra" not in repr([*seen, await assistant.threads.store("copy"), export])
        assert [turn.response == "Hello." for turn in await bob.threads.turns("copy")] == [False, False, False, True]
        assert "zebra" in json.dumps(await ann.threads.export("t"))
        await admin.ask("What opens Ann's locker?", "t")
    assert ["zebra" in call[1].text for call in model.calls] == [True, True, False]


async def test_an_approver_is_not_told_the_private_notes_of_the_turn_that_they_decide(desk):
    async with desk.open(embeddings="none") as assistant:
        ann, events = assistant.as_user(ANN), []
        await ann.notes.add(SECRET)
        await ann.ask("both", "t", {"steps": [{"capability": "list_notes"}, {"capability": "wipe_disk"}]})
        turn = await assistant.as_user(BOB).approve("t", on_event=events.append)
        assert "zebra" not in repr([turn, events]) and desk.trace() == ["wiped"]
        assert "zebra" in (await ann.last_turn("t")).answer


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("we replaced the seal on 17 June at 15:00", "2025-06-17 15:00"),
        ("the valve stuck on 3 October", "2025-10-03 00:00"),
        ("the audit is due on 3 October", "2026-10-03 00:00"),
        ("we swapped it at 15:00", "2026-08-04 15:00"),
        ("it tripped 2 hours ago", "2026-08-05 08:00"),
        ("the crane will come on Monday", "2026-08-10 00:00"),
        ("backups run at 02:00", None),
        ("we clean it every Monday", None),
        ("firmware 1.2.10 reads high in May", None),
    ],
)
def test_a_note_has_the_time_that_it_tells_of(text, time):
    recorded = Interval(datetime(2025, 5, 1, tzinfo=UTC), datetime(2025, 7, 1, tzinfo=UTC))
    found = time_in(text, datetime(2026, 8, 5, 10, tzinfo=UTC), lambda: recorded)
    assert (found and f"{found:%Y-%m-%d %H:%M}") == time


async def test_a_note_is_private_while_its_plan_waits_for_review(desk):
    async with desk.open(embeddings="none") as assistant:
        ann, admin = assistant.as_user(ANN), assistant.as_user(User("cy", "admin", "http"))
        assert "zebra" in repr((await ann.ask(f"Remember that {SECRET}", "t", review=True)).approvals)
        assert (await admin.threads.info("t")).title == "A private note"
        seen = [await admin.pending("t"), await admin.state("t"), await admin.threads.export("t")]
        await ann.approve("t")
        assert "zebra" not in repr([*seen, await admin.audit(), await admin.threads.list(search="zebra")])
        assert await admin.threads.list(search="zebra") == []
        await ann.ask("Team note: the lift is broken", "open", review=True)
        await ann.approve("open")
        assert [one.title for one in await admin.threads.list(search="lift")] == ["Team note: the lift is broken"]
