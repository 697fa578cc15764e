import asyncio
import threading

from stepwell.capability.calling import Caller, call_anywhere, called_by


async def test_what_a_function_leaves_in_its_thread_never_reaches_another_user():
    local = threading.local()

    def session(user):
        return vars(local).setdefault("session", user)

    for user in ["alice", "bob"] * 3:
        with called_by(Caller(user)):
            assert await call_anywhere(session, user) == user
        await asyncio.sleep(0.01)  # for the thread to be idle again
