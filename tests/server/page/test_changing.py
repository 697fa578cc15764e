"""What ran can be changed and run again, saved as a routine, and read from the file in another way."""

import re

from playwright.async_api import expect

from server.test_routes_of_the_page import upload


async def test_chips_change_a_step_and_a_routine_gets_only_what_replaced_it(visit, bundled, thread):
    for day in range(1, 11):
        parameters = {"of": ["pump_power"], "during": [f"{day} May 2025"]}
        bundled.post(f"/threads/{thread}/runs", name="analyze", parameters=parameters)
    bundled.post(f"/threads/{thread}/turns", text="mean flow in May 2025")
    tab = await visit(bundled, path=f"#/threads/{thread}")
    chips = tab.turns.last.locator(".reading > .chips > *")
    await expect(chips).to_have_text(["Channel flow", "Measure mean", "Range May 2025", "+ Add"])
    await tab.button("Measure mean").click()
    await tab.check("chip")
    await tab.page.keyboard.type("maxx\n")
    await expect(tab.turns.last.get_by_label("Measure", exact=True)).to_have_accessible_description(re.compile("`?max"))
    await tab.button("max").click()
    await expect(tab.turns.last).to_contain_text("Set measure to max")
    await tab.button("+ Add").click()
    await tab.button("Condition").click()
    await tab.page.keyboard.type("flwo > 100\n")
    await tab.turns.last.locator(".chip.wrong").click()
    await expect(tab.turns.last.get_by_label("Condition")).to_have_accessible_description(re.compile("flwo"))
    await tab.check("mistake")
    await tab.page.keyboard.type("flow > 100\n")
    await expect(chips.nth(2)).to_have_text("Condition flow > 100")

    await tab.button("Save as routine").click()
    turns = tab.dialog.get_by_role("group", name="Turns").get_by_role("checkbox")
    await expect(turns).to_have_count(13)
    for at in range(1, 10):
        await turns.nth(at).uncheck()
    await expect(tab.dialog.get_by_label("Range: 2 May 2025")).to_have_count(0)
    await tab.dialog.get_by_label("Range: May 2025").check()
    await tab.dialog.get_by_label("Name", exact=True).fill("monthly flow")
    await tab.check("save-routine")
    await tab.button("Save").click()
    await tab.sees("monthly_flow is now under Routines")
    [saved] = [one for one in bundled.get("/routines") if one["name"] == "monthly_flow"]
    assert [step["parameters"].get("measure") for step in saved["steps"]] == [None, ["max"]]

    await tab.button("Save as routine").click()
    await tab.dialog.get_by_label("Name", exact=True).fill("monthly_flow")
    await tab.dialog.get_by_label("Replace the routine").check()
    for at in range(10):
        await turns.nth(at).uncheck()
    await expect(tab.dialog.get_by_label("Range:")).to_have_count(1)
    await tab.dialog.get_by_label("Range: May 2025").check()
    await tab.button("Save").click()
    await expect(tab.dialog).to_be_hidden()
    await tab.go("Routines")
    await tab.page.locator(".routine", has_text="monthly_flow").get_by_role("button", name="Rename").click()
    await tab.page.keyboard.type("peak_flow\n")
    card = tab.page.locator(".routine", has_text="peak_flow")
    await card.get_by_label("Range", exact=True).fill("June 2025")
    await tab.check("routines")
    await card.get_by_role("button", name="Run").click()
    await tab.button("Range June 2025").click()  # it came from the routine's parameter
    await tab.page.keyboard.type("17 June 2025\n")
    await expect(chips.nth(3)).to_have_text("Range 17 June 2025")
    await expect(tab.page.locator(".plan", has_text=re.compile(r"←|\['"))).to_have_count(0)
    await tab.go("Routines")
    await card.get_by_role("button", name="Delete").click()
    await tab.dialog.get_by_role("button", name="Delete").click()
    await expect(tab.page.locator(".routine", has_text="_flow")).to_have_count(0)


async def test_an_uploader_says_how_to_read_the_file_and_is_told_when_it_is_gone(visit, bundled):
    text = "sampled,analysed,level\n2024-03-01 08:00,2024-04-20 09:00,1\n2024-03-02 08:00,2024-04-25 11:00,3\n"
    file = upload(bundled.http, "lab.csv", text).json()["id"]
    tab = await visit(bundled, path=f"#/uploads/{file}")
    await tab.sees("Which column says when the values were taken")
    await tab.check("upload-question")
    await tab.page.locator(".question").get_by_role("button", name="analysed").click()
    await expect(tab.page.locator(".question")).to_have_count(0)
    await expect(await tab.ask("mean level in April 2024")).to_contain_text("2")
    await tab.button("Correct how it is read").click()
    await tab.dialog.get_by_label("Unit of level").fill("m")
    await tab.dialog.get_by_label("Time zone").fill("Mars")
    await tab.button("Save").click()
    await expect(tab.dialog.get_by_label("Time zone")).to_have_accessible_description(re.compile("is no time zone"))
    await tab.check("upload-form")
    await tab.dialog.get_by_label("Time zone").fill("")
    await tab.button("Save").click()
    await expect(tab.dialog).to_be_hidden()
    await expect(await tab.ask("maximum level in cm")).to_contain_text(re.compile("300 cm"))
    bundled.http.delete(f"/uploads/{file}").raise_for_status()
    await expect(await tab.ask("mean level")).to_contain_text("The upload lab.csv was deleted")
    await expect(tab.page.locator("main")).not_to_contain_text("/uploads/")
