import pytest

from stepwell.unattended.asking import read_managing, read_schedule
from stepwell.unattended.clock import read_cron

ROUTINES = ["morning_report", "shift_handover"]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("email me the morning report every day at 6", ("morning_report", "0 6 * * *", ["me"])),
        (
            "Every Monday to Friday at 7:30, e-mail the report to ops.",
            ("morning_report", "30 7 * * 1,2,3,4,5", ["ops"]),
        ),
        ("send me and ops the handover every morning at 6 please", ("shift_handover", "0 6 * * *", ["ops", "me"])),
        ("schedule morning_report */30 6 * * 1-5", ("morning_report", "*/30 6 * * 1-5", [])),
        ("send me the morning report at 6", None),
        ("email the morning report to bob every day at 6", None),
        ("email me the morning report every day at 6 except Sundays", None),
        ("don't email me the morning report every day at 6", None),
        ("morning report for each day", None),
    ],
)
def test_a_schedule_is_read_whole_or_not_at_all(text, meant):
    found = read_schedule(text, ROUTINES, ["ops"])
    assert (found and (found["routine"], read_cron(found["when"])[0], found["notify"])) == meant


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("are any alerts firing?", ["list"]),
        ("please acknowledge the filter alert", ["acknowledge", "filter", ""]),
        ("mute the alert for low flow for 2 hours", ["silence", "low flow", "2 hours"]),
        ("unmute alert low_flow", ["silence", "low_flow", "0"]),
        ("cancel my handover schedule", ["remove", "schedule handover", ""]),
        ("show alerts from yesterday", None),
        ("did you silence the flow alert", None),
        ("do not silence the flow alert", None),
        ("silence the flow alert and plot the flow", None),
        ("delete the flow alert for an hour", None),
        ("acknowledge ticket 5", None),
        ("silence low_flow for an hour", ["silence", "low_flow", "an hour"]),
        ("ack low flow.", ["acknowledge", "low flow", ""]),
        ("silence the horn", None),
        ("remove low_flow", None),
    ],
)
def test_an_order_about_alerts_is_read_whole_or_not_at_all(text, meant):
    found = read_managing(text, lambda: ["low_flow"])
    assert (found and list(found.values())) == meant
