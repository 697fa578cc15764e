"""The graph that the command line and LangGraph Studio load.

begin_turn -> classifier -> orchestrator -> executor <-> approval
                                 ^             |
                                 +-- replan ---+--> respond

To change a node, pass its name and a wrapper:

    async def respond(state, node):
        update = await node(state)
        ...
        return update

    graph = build_graph(registry, respond=respond).compile()
"""

from registry import registry
from stepwell import build_graph

graph = build_graph(registry).compile()
