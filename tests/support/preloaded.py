"""What a forked process finds done.

No import here may start a thread, keep a setting from the environment, or draw a random number.
"""

import gc
from contextlib import suppress
from importlib import import_module

MODULES = """
    stepwell.assistant.assistant stepwell.cli.commands stepwell.server.running stepwell.testing
    stepwell.storage.postgres.database stepwell.timeseries.capabilities stepwell.timeseries.live
    duckdb filelock jsonschema langchain_openai lark markdown_it matplotlib.backends.backend_agg
    matplotlib.figure openai.resources.chat pint rapidfuzz rich.live snowballstemmer
    langgraph.checkpoint.postgres sqlglot.dialects.duckdb uvicorn.protocols.websockets.auto
"""

gc.disable()
for name in MODULES.split():
    with suppress(ImportError):  # of an extra
        import_module(name)
gc.freeze()  # or each process would copy all these objects' pages as it looks for garbage
gc.enable()
