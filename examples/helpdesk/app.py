"""Answers two customers. It knows nothing of tare."""

from helpdesk.graph import make_graph
from langchain_anthropic import ChatAnthropic

SIZES = range(36, 48)
SHOES = {"Trail": 89, "Road": 79, "Court": 69, "Winter": 119, "Sandal": 39, "Studio": 59}
CATALOGUE = "\n".join(
    f"{name} shoe, size {size}: item {name[0]}{size}, {price} euros"
    for name, price in SHOES.items()
    for size in SIZES
)
ORDERS = {"1041": "Trail shoe, size 42, sent on Monday", "2207": "Sandal, size 38, not yet sent"}


def find_order(number: str) -> str:
    """Look up an order by its number."""
    return ORDERS.get(number, "no such order")


def answer(question: str) -> str:
    prompt = f"You help a shoe shop's customers. Be brief.\n{CATALOGUE}"
    cached = [{"type": "text", "text": prompt, "cache_control": {"type": "ephemeral"}}]
    graph = make_graph(ChatAnthropic(model="claude-sonnet-4-5"), [find_order], cached)
    return graph.invoke({"messages": [("user", question)]})["messages"][-1].text


if __name__ == "__main__":
    print(answer("Where is order 1041?"))
    print(answer("Has order 2207 left yet?"))
