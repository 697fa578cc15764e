"""The agents, their tools, and the rules that pass a customer between them."""

from typing import Annotated, Any

from capabilities import _shop
from stepwell import (
    Agent,
    AgentNameTarget,
    AgentTarget,
    ContextExpression,
    ContextStr,
    ContextStrLLMCondition,
    ContextVariables,
    ExpressionContextCondition,
    OnCondition,
    OnContextCondition,
    RevertToUserTarget,
    StringAvailableCondition,
    StringContextCondition,
    StringLLMCondition,
    Tool,
    UpdateSystemMessage,
)


def sign_in(account: Annotated[str, "Such as A-100"], pin: str, context_variables: ContextVariables) -> str:
    """Sign the customer in."""
    if _shop.PINS.get(account) != pin:
        raise ValueError("that account and PIN do not match")
    context_variables["account"] = account
    return "Signed in."


def list_orders(context_variables: ContextVariables) -> dict[str, Any]:
    """List the customer's orders by number."""
    return {number: order for number, order in _shop.ORDERS.items() if order["account"] == context_variables["account"]}


def refund(order: str, euros: float, context_variables: ContextVariables, idempotency_key: str) -> str:
    """Pay back all or part of an order."""
    bought = list_orders(context_variables).get(order)
    if bought is None or order in context_variables["refunded"] or not 0 < euros <= bought["euros"]:
        raise ValueError("the order is not this customer's, was refunded already, or cost less than that")
    _shop.pay_back(order, euros, idempotency_key)
    context_variables["refunded"].append(order)
    return f"Refunded {euros:.2f} euros."


def look_up_fix(part: Annotated[str, "light or brake"]) -> str:
    """Find the workshop's advice for a part."""
    return _shop.FIXES.get(part, "There is no advice for that part.")


def note_failed_fix(context_variables: ContextVariables) -> str:
    """Call this when the customer says that a fix did not help."""
    context_variables["failed_fixes"] += 1
    return "Noted."


triage = Agent(
    name="triage",
    description="Find out what a customer needs",
    system_message="You greet a bicycle shop's customers, and transfer each to the right colleague.",
)
login = Agent(
    name="login",
    description="Sign a customer in",
    system_message="Ask for the customer's account and PIN, then call sign_in.",
    functions=[sign_in],
)
billing = Agent(
    name="billing",
    description="Answer questions about orders, and make refunds",
    functions=[list_orders, Tool(refund, requires_approval=True)],
    update_agent_state_before_reply=[UpdateSystemMessage("You handle orders and refunds for the account {account}.")],
)
workshop = Agent(
    name="workshop",
    description="Help with a part that does not work",
    system_message="You are a bicycle mechanic. Give the workshop's advice, and note each fix that did not help.",
    functions=[look_up_fix, note_failed_fix],
)

triage.handoffs.add_many(
    [
        OnCondition(AgentTarget(billing), StringLLMCondition("Orders, payments and refunds")),
        OnCondition(
            AgentTarget(workshop),
            ContextStrLLMCondition(ContextStr("A part that does not work. Fixes that failed so far: {failed_fixes}")),
        ),
        OnCondition(
            AgentNameTarget("open_ticket"),
            StringLLMCondition("The customer wants a person"),
            available=StringAvailableCondition("account"),
        ),
    ]
)

# The gate is on billing itself, so it holds however a customer gets there.
billing.handoffs.add(OnContextCondition(AgentTarget(login), ExpressionContextCondition("not ${account}")))
login.handoffs.add(OnContextCondition(AgentTarget(billing), StringContextCondition("account")))
login.handoffs.set_after_work(RevertToUserTarget())

too_many = ExpressionContextCondition(ContextExpression("${failed_fixes} >= 2"))
workshop.handoffs.add(OnContextCondition(AgentNameTarget("open_ticket"), too_many))
