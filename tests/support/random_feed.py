"""A recording that grows in random pieces, with gaps and empty cells, under alerts of each kind of condition."""

import random
from datetime import datetime, timedelta
from pathlib import Path
from unittest.mock import patch

from stepwell import Assistant
from stepwell.timeseries import run_query
from stepwell.timeseries.alerts import tails

ZONE = "Europe/Berlin"
CONDITIONS = [
    ("dp > 230", 0),
    ("dp < 190 or dp > 235", 3),
    ("latched(dp > 235, dp < 205)", 0),
    ("rolling_mean(dp, 5min) > 215", 2),
    ("lasting(dp > 215, 4min)", 0),
    ("diff(dp) > 10 and not hours(23:00, 00:30)", 0),
    ('state == "DOWN" and dp - flow > 200', 2),
]


async def alerts_and_queries(folder, seed, pieces):
    """For each condition, the alert's episodes and the query's. The clocks go forward some hours into the feed."""
    chance, file, cuts, cut = random.Random(seed), folder / "plant.csv", [], tails._tail
    time, level, state = datetime.fromisoformat("2026-03-28 16:00+01:00"), 210, "DOWN"

    def add(value):
        nonlocal time
        time += timedelta(minutes=1)
        with file.open("a") as out:
            out.write(f"{time},{value},{chance.randrange(9)},{state}\n" * (value is not None))

    file.write_text("time,dp,flow,state\n")
    for value in [200, 240] * 150 + [200] * 6:
        add(value)
    since, settings = f"since {time:%Y-%m-%d %H:%M}", {"data": file, "tz": ZONE, "model": "none", "embeddings": "none"}
    with (  # so small that this file is read from its end, as a long one is
        patch.object(tails, "BLOCK", 256),
        patch.object(tails, "_tail", lambda *given: cuts.append(cut(*given)) or cuts[-1]),
    ):
        async with Assistant.open(Path(__file__).parents[2], db=":memory:", **settings) as site:
            for number, (where, minutes) in enumerate(CONDITIONS):
                await site.alerts.add(f"a{number}", where, pending=f"{minutes}min")
            for _ in range(pieces):
                for _ in range(chance.choice([1, 2, 30, 120])):
                    level += chance.randint(-14, 14) + (210 - level) // 8
                    state = chance.choices([state, "RUN", "DOWN"], [10, 1, 1])[0]
                    add(chance.choices([level, None, ""], [30, 1, 1])[0])
                await site.tick()
            for _ in range(6):
                add(200)
            await site.tick()
            histories = [await site.alerts.history(f"a{number}", 10**6) for number in range(len(CONDITIONS))]
    assert any(one.is_tail for one in cuts)
    compared = {}
    for (where, minutes), history in zip(CONDITIONS, histories, strict=True):
        query = {"where": f"lasting({where}, {minutes}min)" if minutes else where, "during": since}
        compared[where] = (
            [(one.start, one.end, round(abs(one.size), 6)) for one in history[::-1] if one.kind == "episode"],
            [(one.start, one.end, round(one.peak, 6)) for one in run_query(query, file, tz=ZONE).episodes],
        )
    return compared
