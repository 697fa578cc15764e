import csv
import re

from playwright.async_api import expect

PHONE = {"width": 375, "height": 760}
OUT_OF_VIEW_OR_BROKEN = """cells => cells.filter(cell => {
    const words = [], walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) for (const word of walker.currentNode.data.matchAll(/[a-z]+/gi)) {
        words.push(new Range());
        words.at(-1).setStart(walker.currentNode, word.index);
        words.at(-1).setEnd(walker.currentNode, word.index + word[0].length);
    }
    return cell.getBoundingClientRect().right > innerWidth || words.some(word => word.getClientRects().length > 1);
}).map(cell => cell.textContent)"""
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


async def test_a_table_sorts_filters_and_downloads_and_a_phone_has_every_figure_in_view(visit, bundled):
    tab = await visit(bundled)
    turn = await tab.ask("Episodes with supply temperature above 7.3")
    lengths = turn.locator(".table td:nth-child(3)")
    await tab.button("length").click()
    await expect(turn.locator("th[aria-sort=ascending]")).to_have_text("length")
    await tab.button("length").click()
    await expect(lengths.first).to_have_text("6 h")
    await turn.get_by_role("button", name="17 Jun 2025, 09:00").click()
    await expect(turn.locator("button.range")).to_contain_text(re.compile("17 Jun 2025, 03:00.*21:00"))
    await turn.get_by_label("Filter the rows").fill("jun")
    await tab.sees("33 of 37 rows match")
    await tab.check("table")
    async with tab.page.expect_download() as saving:
        await tab.button("Download CSV").click()
    with (await (await saving.value).path()).open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert (len(rows), rows[0]["length (h)"], rows[0]["peak (°C)"]) == (33, "6.0", "11.46")
    assert "supply" in (await saving.value).suggested_filename

    turn = await tab.ask("Morning report for 17 June 2025")
    await expect(turn.locator(".verdict")).to_have_attribute("data-level", "alarm")
    await expect(turn.locator(".events li").first).to_contain_text(re.compile("chilled water.*09:00 to 15:00.*11.46"))
    assert not re.search(r"←\s*\[|Etc/|/files/|stepwell run", await turn.inner_text())
    await tab.page.set_viewport_size(PHONE)
    assert await turn.locator(".table td:not(:empty), .value").evaluate_all(OUT_OF_VIEW_OR_BROKEN) == []
    await tab.button("Open report").click()
    await expect(tab.page.frame_locator("iframe").get_by_role("img", name="flow (l/min)")).to_be_visible()
    await tab.check("report")


async def test_other_charts_draw_and_a_report_opens(visit, bundled):
    tab = await visit(bundled)
    turn = await tab.ask("scatter plot of pump power vs flow")
    await expect(turn.locator(".point").nth(1000)).to_be_attached()
    await tab.check("scatter")
    turn = await tab.ask("mean flow per day of the week")
    await turn.locator(".charts").scroll_into_view_if_needed()
    await expect(turn.locator(".bars .point")).to_have_count(7)
    await tab.check("bars")
    await tab.button("day of week").click()
    await expect(turn.locator("th[aria-sort=ascending]")).to_be_visible()
    days = [re.compile(day) for day in ["Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"]]
    await expect(turn.locator(".table td:first-child")).to_have_text(days)
    await tab.button("day of week").click()
    await expect(turn.locator(".table td:first-child")).to_have_text(days[::-1])
    await tab.go("New thread")
    await expect(tab.turns).to_have_count(0)
    turn = await tab.ask("flow in June")
    await expect(turn.locator(".stat")).to_have_count(3)
    await turn.locator(".charts").scroll_into_view_if_needed()
    await expect(turn.locator(".key tbody td")).to_have_text(["95.5", "213.1", "249.3"])
    turn = await tab.ask("flow at 14:00 on 17 June")
    await expect(turn.locator(".chip", has_text="Range")).to_have_text("Range 17 Jun 2025, 14:00")

    # A chart that fetches no finer data keeps its figures in a zoom, here to 16 to 18 June.
    turn = await tab.ask("control chart of flow from 15 to 18 June")
    await turn.locator(".charts").scroll_into_view_if_needed()
    figures = turn.locator(".key tbody tr").first.locator("td")
    await expect(figures.first).to_have_text("95.5")
    await turn.get_by_role("button", name="Zoom in").first.click()
    await expect(turn.locator("button.range").first).to_contain_text("16 Jun 2025")
    asked = {"of": "flow", "measure": ["min", "mean", "max"], "during": "2025-06-16 to 2025-06-17"}
    said = bundled.post(f"/threads/{tab.thread}-2/runs", name="analyze", parameters=asked)["answer"]
    await expect(figures).to_have_text([f"{float(one):.1f}" for one in re.findall(r"([\d.]+) l/min", said)[:3]])


async def test_channels_are_browsed_and_a_dropped_file_is_read_and_asked_about(visit, bundled):
    tab = await visit(bundled, path="#/data")
    rows = tab.page.locator("table").first.locator("tbody tr")
    await expect(rows.filter(has_text="pump_power")).to_contain_text(re.compile("kW.*1 May 2025"))
    card = tab.page.locator(".channel", has_text="pump_power")
    last = (bundled.project.folder / "data/simulated_cooling_plant.csv").read_text().splitlines()
    latest = dict(zip(last[0].split(","), last[-1].split(","), strict=True))["pump_power"]
    await expect(card).to_contain_text(re.compile(f"{float(latest):g} kW.*Old · 30 Jun 2025, 23:30"))
    await expect(card.get_by_role("img", name="Course of pump_power")).to_be_visible()
    await tab.check("data")
    await card.click()
    await expect(tab.dialog.locator(".key")).to_contain_text("pump power")
    await tab.page.keyboard.press("Escape")
    await tab.page.get_by_label("Search the data").fill("temp")
    await expect(rows).to_have_count(2)
    text = "time;<b>level</b> [m];=cmd\n01.02.2024 00:00;1,5;1\n01.02.2024 01:00;2,5;2\n"
    await tab.page.evaluate(DROP, ["tank.csv", text])
    await tab.sees("separated by semicolons, decimal commas")
    await tab.check("upload")
    async with tab.page.expect_download() as saving:
        await tab.button("Download CSV").click()
    assert ",'=cmd" in (await (await saving.value).path()).read_text()
    await expect(await tab.ask("mean `<b>level</b>`")).to_contain_text("2 m")
    await tab.ask("plot `<b>level</b>` and `=cmd`")
    await expect(tab.page.locator(".key tbody th")).to_have_text(["<b>level</b>m", "=cmd"])


async def test_a_note_is_drawn_on_a_chart_as_text(visit, bundled):
    tab = await visit(bundled)
    await tab.ask("Note that <b>seal</b> was replaced on 9 May at 15:00")
    await tab.ask("plot flow on 9 May")
    await expect(tab.page.locator(".plot .annotation")).to_contain_text("<b>seal</b> was replaced")
    await tab.check("note")
    await tab.ask("Forget my note about the seal")


async def test_the_form_takes_states_and_two_groupings_and_a_state_is_drawn_as_a_strip(visit, bundled):
    tab = await visit(bundled, path="#/data")
    rows = "".join(f"2024-02-01 0{at}:00,{at},{['<b>RUN</b>', '%{x}'][at > 5]}\n" for at in range(9))
    await tab.sees("Your uploads")
    await tab.page.evaluate(DROP, ["press.csv", f"time,force,mode\n{rows}"])
    await tab.sees("mode (text)")
    turn = await tab.ask("maximum force")
    await turn.locator(".figure").click()
    await tab.dialog.get_by_label("Grouping", exact=True).fill("day")
    await tab.dialog.get_by_label("Add to Grouping").click()
    await tab.dialog.get_by_label("Grouping 2").fill("mode")
    await tab.button("Run again").click()
    await expect(tab.turns.last).to_contain_text(re.compile("5 1 Feb 2024, <b>RUN</b>.*8 1 Feb 2024, %{x}"))
    turn = await tab.ask("last force")
    await turn.locator(".figure").click()
    await tab.dialog.get_by_label("Add to Channel").click()
    await tab.dialog.get_by_label("Channel 2").fill("mode")
    await tab.button("Run again").click()
    await expect(tab.turns.last).to_contain_text("last mode%{x}")
    await tab.turns.last.get_by_role("button", name="Plot").click()
    await tab.turns.last.locator(".charts").scroll_into_view_if_needed()
    await expect(tab.turns.last.locator(".key")).to_contain_text(re.compile("force.*mode:%{x}<b>RUN</b>"))
    await expect(tab.turns.last.locator(".bars .point")).to_have_count(2)
    await tab.check("strip")
