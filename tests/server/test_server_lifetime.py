import json
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import openai
import pytest


def send_and_leave(server, thread, stream=False):
    body = json.dumps({"messages": [{"role": "user", "content": "drain the tank"}], "stream": stream})
    head = f"Host: localhost\r\nX-Stepwell-Thread: {thread}\r\nContent-Type: application/json"
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        request = f"POST /v1/chat/completions HTTP/1.1\r\n{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
        connection.sendall(request.encode())
        server.project.wait_for(f"draining {thread}")


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_disconnects_loses_nothing(server, thread, stream):
    send_and_leave(server, thread, stream)
    assert server.get(f"/threads/{thread}")["status"] == "unfinished"
    server.release(thread)
    server.chat("read the gauge", thread)
    assert [record["status"] for record in server.get(f"/threads/{thread}/turns")] == ["answered", "answered"]
    assert server.project.trace().count(f"drained {thread}") == 1


def test_idle_connections_are_closed_and_one_that_waits_for_a_turn_is_not(serving):
    whole = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with serving(STEPWELL_IDLE_TIMEOUT="1") as server, ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.chat, "drain the tank", "slow")
        server.project.wait_for("draining slow")
        connections = [socket.create_connection(("127.0.0.1", server.port), timeout=30) for _ in range(3)]
        for connection, sent in zip(connections, (b"", whole[:20], whole + whole[:20]), strict=True):
            connection.sendall(sent)
        for connection in connections:
            with connection, suppress(ConnectionResetError):
                while connection.recv(4096):  # a TimeoutError if it stays open
                    pass
        server.release("slow")
        assert waiting.result().stepwell["turn"] == 1


def test_sigterm_lets_turns_finish_and_a_second_leaves_the_rest_resumable(serving):
    with serving(new_interpreter=True) as server, ThreadPoolExecutor() as pool:
        send_and_leave(server, "left")
        finishing = server.chat("drain the tank", "finishing", stream=True)
        cut_stream = server.chat("drain the tank", "cut-stream", stream=True)
        cut = pool.submit(server.chat, "drain the tank", "cut")
        for name in ("finishing", "cut-stream", "cut"):
            server.project.wait_for(f"draining {name}")
        server.process.terminate()
        server.wait_for_log("Stopping")
        with pytest.raises(httpx.ConnectError):
            server.get("/health")
        server.release("left")
        server.release("finishing")
        assert list(finishing)[-1].stepwell["status"] == "answered"
        with closing(sqlite3.connect(server.project.db)) as database:
            while database.execute("SELECT status FROM threads WHERE id = 'left'").fetchone() != ("answered",):
                assert server.process.poll() is None
        server.process.terminate()
        with pytest.raises(openai.APIError, match="POST /threads/cut-stream/resume"):
            list(cut_stream)
        with pytest.raises(openai.InternalServerError, match="POST /threads/cut/resume"):  # and it did not retry
            cut.result()
        assert server.process.wait(60) == 0
        assert "Traceback" not in server.log.read_text()

    with serving(new_interpreter=True, STEPWELL_SHUTDOWN_TIMEOUT="0.1") as server:
        server.release("cut")
        turn = server.post("/threads/cut/resume")
        assert (turn["turn"], turn["status"]) == (1, "answered")
        assert server.project.trace().count("read cut") == 1
        send_and_leave(server, "late")
        server.process.terminate()
        assert server.process.wait(60) == 0
        assert "POST /threads/late/resume" in server.log.read_text()


def test_a_failing_database_is_reported_and_not_retried(serving):
    with serving() as server:
        with closing(sqlite3.connect(server.project.db)) as database:
            database.execute("DROP TABLE threads")
        health = server.http.get("/health")
        assert health.status_code == 503 and str(server.project.db) not in health.text
        with pytest.raises(openai.InternalServerError, match="damaged") as failure:
            server.chat("read the gauge", "t", stream=True)
        assert failure.value.response.headers["X-Stepwell-Thread"] == "t"
        assert server.log.read_text().count("A request on the thread") == 1


def test_another_address_needs_a_key(project):
    # 127.1 is loopback to the system but not by its text, so even a broken check would bind nothing else.
    assert "Set STEPWELL_API_KEY" in project.run("serve", "--host", "127.1", "--port", 0, status=2).stderr


def test_a_blank_key_is_refused(project):
    assert "not blank" in project.run("serve", "--port", 0, env={"STEPWELL_API_KEY": " "}, status=2).stderr


def test_a_port_in_use_is_named(server):
    assert (
        f"port {server.port}: Address already in use"
        in server.project.run("serve", "--port", server.port, status=2).stderr
    )


def test_without_the_extra_the_command_that_installs_it_is_given():
    program = "import sys; sys.modules['fastapi'] = None; from stepwell.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", program, "serve"], capture_output=True, text=True, timeout=60)
    assert result.returncode == 2 and 'pip install ".[server]"' in result.stderr
