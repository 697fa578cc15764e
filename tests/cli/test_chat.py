import os
import select
import signal
import time
from pathlib import Path

import pytest


def test_from_a_pipe(bench):
    lines = [
        "echo: one",
        "",
        "/contxt",
        "/context",
        "launch the probe",
        "echo: two",
        "yes",
        "launch the probe",
        "yes",
        "/exit",
        "echo: never",
    ]
    run = bench.run("chat", "-t", "t", stdin="\r\n".join(lines))
    assert "ECHO.echo  (turn 1, echo)" in run.stdout and "Did you mean `/context`" in run.stderr
    assert bench.trace() == ["echo", "echo", "launch"]
    history = bench.json("threads", "show", "t")["history"]
    assert [turn["status"] for turn in history] == ["answered", "cancelled", "answered", "needs_input", "answered"]


def test_a_yes_covers_only_what_this_chat_showed(bench):
    chat = bench.start("chat", "-t", "t")
    chat.stdin.write("launch the probe\n")
    chat.stdin.flush()
    while "Approve?" not in (line := chat.stderr.readline()):
        assert line
    bench.run("ask", "launch the probe: another one", "-t", "t", status=3)
    assert "nothing was decided" in chat.communicate("yes\n", timeout=60)[1] and bench.trace() == []


class Terminal:
    def __init__(self, project, *arguments):
        pty = pytest.importorskip("pty")
        self.master, slave = pty.openpty()
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
        self.process = project.start(*arguments, env={"TERM": "xterm"}, **ends)
        os.close(slave)
        self.unread = ""

    def expect(self, text):
        deadline = time.monotonic() + 90
        while text not in self.unread:
            assert time.monotonic() < deadline, f"{text!r} never came: {self.unread!r}"
            if select.select([self.master], [], [], 0.1)[0]:
                self.unread += (shown := os.read(self.master, 65536).decode(errors="replace"))
                if "\x1b[6n" in shown:  # as a terminal does, say where the cursor is, or no toolbar is drawn
                    os.write(self.master, b"\x1b[1;1R")
        self.unread = self.unread.partition(text)[2]

    def type(self, keys):
        self.expect(">")
        os.write(self.master, keys.encode())


def test_on_a_terminal_ctrl_c_cancels_the_turn_and_keeps_the_session(bench):
    terminal = Terminal(bench, "chat", "-t", "t")
    try:
        terminal.type("wait patiently\r")
        bench.wait_for("wait")
        terminal.expect("✓")
        terminal.process.send_signal(signal.SIGINT)
        terminal.expect("Finished steps are kept")
        terminal.type("cho: hi\x01e\r")  # Ctrl-A goes to the start of the line
        terminal.expect("turn 2: answered")
        terminal.type("say \t")
        terminal.expect("it again")
        os.write(terminal.master, b":")
        terminal.expect("Reads as: An echo")
        os.write(terminal.master, b"\x15\x04")  # Ctrl-U empties the line
        assert terminal.process.wait(60) == 0
    finally:
        terminal.process.kill()
    history = bench.json("threads", "show", "t")["history"]
    assert [(turn["request"], turn["status"]) for turn in history] == [
        ("wait patiently", "cancelled"),
        ("echo: hi", "answered"),
    ]
    assert "+echo: hi" in (bench.folder.parent / "user-data" / "stepwell" / "history").read_text()


def test_on_a_terminal_tab_completes_a_channels_name(project):
    project.env |= {"STEPWELL_PROJECT": str(Path(__file__).parents[2]), "STEPWELL_DB": ":memory:"}
    terminal = Terminal(project, "chat")
    try:
        terminal.type("maximum pump_p\t")
        terminal.expect("ower")
        os.write(terminal.master, b"\r")
        terminal.expect("maximum pump power:")
    finally:
        terminal.process.kill()


def test_on_a_terminal_a_wrong_set_up_ends_the_chat(bench):
    terminal = Terminal(bench, "chat", "--tz", "Nowhere")
    try:
        terminal.expect("STEPWELL_TZ")
        assert terminal.process.wait(60) == 2
    finally:
        terminal.process.kill()
