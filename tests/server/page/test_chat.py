import re

from playwright.async_api import expect

from support.programs import free_port

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'


async def test_a_suggestion_runs_and_its_thread_is_renamed_found_forked_and_deleted(visit, bundled, thread):
    tab = await visit(bundled)
    suggestion = tab.page.get_by_role("button", name="What was the mean of")
    await expect(suggestion).to_be_visible()
    await expect(tab.page.locator(".overview")).to_contain_text(re.compile("6 channels.*The data is old.*l/min"))
    await expect(tab.button("Report for 30 June 2025")).to_be_visible()
    await tab.check("welcome")
    await suggestion.click()
    await expect(tab.turns).to_contain_text("mean supply temperature")
    await expect(tab.turns.locator("time")).to_contain_text("Europe/Berlin")
    first = tab.thread
    await tab.button("Rename").click()
    await tab.page.get_by_label("Title").fill(f"Éclair {thread}")
    await tab.check("rename")
    await tab.page.keyboard.press("Enter")
    await expect(tab.dialog).to_be_hidden()  # until then, the page behind it takes no typing
    await tab.page.get_by_label("Search threads").fill(f"éclair {thread[:9]}")
    await expect(tab.page.locator(".threads li")).to_have_text([f"Éclair {thread}"])
    await expect(tab.page.locator(".threads h2")).to_have_text(["Today"])
    await tab.button("Fork").dblclick(delay=60)
    await expect(tab.page.locator("h1")).to_have_text(f"Éclair {thread} (copy)")
    await expect(tab.turns).to_have_count(1)
    await tab.ask("and the maximum?")
    await expect(tab.page.locator(".threads li")).to_have_text([f"Éclair {thread} (copy)", f"Éclair {thread}"])
    await tab.page.locator(".threads a").last.click()
    await expect(tab.turns).to_have_count(1)
    await tab.button("Delete").click()
    await tab.dialog.get_by_role("button", name="Delete").click()
    await tab.page.get_by_label("Search threads").fill(f"{thread} maximum")
    await expect(tab.page.locator(".threads li")).to_have_text([f"Éclair {thread} (copy)"])
    await tab.page.get_by_label("Search threads").fill(first[:8])
    await tab.sees("No thread matches.")
    assert bundled.http.get(f"/threads/{first}").status_code == 404


async def test_by_keyboard_alone_a_name_completes_and_a_figure_leads_to_a_form_that_runs_again(visit, bundled):
    tab = await visit(bundled)
    keys = tab.page.keyboard

    async def tab_to(target, key="Shift+Tab"):
        for _ in range(60):
            await keys.press(key)
            if await target.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError("The keyboard does not reach it.")

    await expect(tab.request).to_be_focused()
    await keys.type("mean pum")
    await expect(tab.page.get_by_role("option")).to_have_text(["pump_power"])
    await tab.check("completion")
    await keys.press("Tab")
    await keys.type("in May 2025\n")
    await expect(tab.turns).to_contain_text("mean pump power")
    await tab_to(tab.turns.locator(".figure"))
    await keys.press("Enter")
    await expect(tab.dialog).to_contain_text("made by analyze in turn 1, for “mean pump_power in May 2025”")
    await tab.check("step")
    await tab_to(tab.dialog.get_by_label("Top"), "Tab")
    await keys.type("1,5\n")
    await expect(tab.dialog.get_by_label("Top")).to_have_accessible_description(re.compile("is not a number"))
    await keys.press("Control+A")
    await keys.press("Delete")
    await tab_to(tab.dialog.get_by_label("Measure", exact=True))
    await keys.type("max\n")
    await expect(tab.turns.nth(1)).to_contain_text('of=pump_power measure=max during="May 2025"')


async def test_a_running_plan_is_live_survives_a_reload_and_stops(visit, server):
    tab = await visit(server)
    await tab.request.fill("drain the tank")
    await tab.button("Send").dblclick(delay=60)
    states = tab.page.locator(".open .plan .badge")
    await expect(states).to_have_text(["done", "running"])
    await expect(tab.page.locator(".threads [aria-current] .badge")).to_have_text("running")
    await tab.button("Rename").click()
    await tab.page.keyboard.type("Draining\n")
    await expect(tab.page.locator("h1")).to_have_text("Draining")
    await tab.request.fill("half typed")
    await tab.check("running")
    await tab.page.reload()
    await expect(states).to_have_text(["done", "running"])
    await expect(tab.request).to_have_value("half typed")
    await tab.button("Stop").click()
    await expect(tab.turns).to_contain_text("The turn was stopped.")
    await expect(tab.turns.locator(".step").last).to_have_text("stoppeddrain_tank")
    await tab.check("stopped")
    await tab.type("drain the tank")
    await expect(states.last).to_have_text("running")
    thread = tab.thread
    await tab.button("Delete").click()
    await tab.dialog.get_by_role("button", name="Delete").click()
    await expect(tab.page.locator("h1")).to_have_text("New thread")
    assert (
        server.http.get(f"/threads/{thread}").status_code == 404 and f"drained {thread}" not in server.project.trace()
    )


async def test_choices_are_buttons_and_a_loop_shows_its_condition(visit, server):
    tab = await visit(server)
    await tab.request.press_sequentially("pick a ")
    await expect(tab.page.get_by_role("group", name="Ways to go on").get_by_role("button")).to_have_count(2)
    for key in ("ArrowUp", "ArrowRight", "Enter"):
        await tab.page.keyboard.press(key)
    await tab.sees("Reads as: <b>One</b> manometer")
    await expect(tab.request).to_have_value("pick a manometer ")
    await expect(tab.request).to_be_focused()
    await tab.check("typing")
    await tab.ask("pick a manometer")
    await expect(tab.page.get_by_text("Reads as:")).to_have_count(0)
    await expect(tab.turns.get_by_text("south")).to_have_count(1)
    await tab.check("question")
    await tab.button("south").click()
    await tab.sees("You picked south.")
    await expect(tab.request).to_be_focused()
    await expect(tab.page.get_by_role("button", name="north")).to_have_count(0)
    loop = {
        "capability": "write_page",
        "for_each": "['a', 'b', 'c']",
        "when": "${item} != 'b'",
        "bind": {"name": "${item}"},
    }
    server.post(f"/threads/{tab.thread}/turns", text="pages", plan={"steps": [loop | {"parameters": {"kind": "x/y"}}]})
    await expect(tab.turns.nth(2).locator(".plan")).to_contain_text("3 elements: 2 done, 1 skipped")
    await expect(tab.turns.nth(2).locator(".plan")).to_contain_text("when ${item} != 'b'")
    await expect(tab.turns.nth(2).locator(".plan")).to_be_hidden()
    await tab.turns.nth(2).get_by_text("1 step").click()
    await tab.check("loop")


async def test_a_lost_connection_is_named_and_loses_neither_a_turn_nor_a_request(visit, server):
    tab = await visit(server)
    for elsewhere in (False, True):  # from a new thread, on whose screen the user stays or not
        await expect(tab.page.get_by_role("button", name="read the gauge")).to_be_visible()
        await tab.page.context.set_offline(True)
        await tab.type("read the gauge")
        await tab.sees("The connection to the server is lost")
        await tab.request.fill("typed meanwhile")
        for name in ("Routines", "New thread") if elsewhere else ():
            await tab.go(name)
        await tab.page.context.set_offline(False)
        await expect(tab.request).to_have_value("read the gauge\ntyped meanwhile")
    await tab.ask("read the gauge")
    await tab.page.context.set_offline(True)
    await tab.type("drain the tank")
    await tab.sees("The connection to the server is lost")
    await tab.type("and another")
    await tab.page.context.set_offline(False)
    await tab.sees("The connection is back.")
    await expect(tab.request).to_have_value("drain the tank\nand another")
    await tab.type("drain the tank")
    await expect(tab.page.locator(".open .plan")).to_contain_text("running")
    await tab.page.context.set_offline(True)
    server.release(tab.thread)
    server.project.wait_for(f"drained {tab.thread}")
    await tab.page.context.set_offline(False)
    await expect(tab.turns).to_have_count(2)


async def test_a_restart_in_mid_turn_is_named_and_the_turn_resumes(visit, serving):
    port = free_port()
    with serving(port=port) as server:
        tab = await visit(server)
        await tab.type("drain the tank")
        await expect(tab.page.locator(".open .plan .badge")).to_have_text(["done", "running"])
    await tab.sees("The connection to the server is lost")
    with serving(port=port) as server:
        await tab.sees("The server restarted before this turn had finished.")
        await tab.check("restarted")
        server.release(tab.thread)
        await tab.button("Resume").click()
        await expect(tab.turns.locator(".plan .badge")).to_have_text(["done", "done"])
        assert server.project.trace().count(f"read {tab.thread}") == 1


async def test_a_long_thread_opens_at_its_end(visit, server, thread):
    earlier = [{"role": role, "content": f"{role} {n}"} for n in range(1, 25) for role in ("user", "assistant")]
    server.chat([*earlier, {"role": "user", "content": "read the gauge"}], thread)
    tab = await visit(server, path=f"#/threads/{thread}")
    await expect(tab.turns).to_have_count(10)
    await expect(tab.turns.last).to_be_in_viewport()
    await tab.button("Show earlier turns").click()
    await expect(tab.turns.first).to_contain_text("user 6")


async def test_markup_stays_text(visit, server):
    tab = await visit(server)
    await tab.ask(MARKUP)
    server.post(f"/threads/{tab.thread}/runs", name="write_page", parameters={"name": MARKUP, "kind": "text/html"})
    tab.page.on("dialog", lambda alert: tab.page.close())
    await tab.button("Open report").click()
    await expect(tab.dialog.locator("h2")).to_have_text(MARKUP)
    await expect(tab.page.locator("h1")).to_have_text(MARKUP)
    await expect(tab.page.locator("b, img[src=x]")).to_have_count(0)
