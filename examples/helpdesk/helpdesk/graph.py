"""A helpdesk agent that keeps card numbers from the model."""

import re
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage, SystemMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

CARD_NUMBER = re.compile(r"\b(?:\d[ -]?){12,18}\d\b")


def redact(message: AnyMessage) -> AnyMessage:
    return message.model_copy(update={"content": CARD_NUMBER.sub("[card]", message.text)})


def make_graph(model: BaseChatModel, tools: list[Any], instructions: str | list[Any]) -> Any:
    model_with_tools = model.bind_tools(tools)

    def ask(state: MessagesState) -> dict[str, Any]:
        prompt = [SystemMessage(instructions), *map(redact, state["messages"])]
        return {"messages": [model_with_tools.invoke(prompt)]}

    graph = StateGraph(MessagesState)
    graph.add_node("ask", ask)
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "ask")
    graph.add_conditional_edges("ask", tools_condition)
    graph.add_edge("tools", "ask")
    return graph.compile()
