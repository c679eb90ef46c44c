"""What each kind of saver can touch at all."""

from tare.conversation import Kind, Source
from tare.conversation.families import CODE_READERS, SEVERAL

FILE_READ, SEARCH = "file read", "search"
_READING_TOOLS = ("read", "notebookread", "read_file", "read_many_files", "view")
_CODE_FAMILIES = CODE_READERS | {"git grep", "git ls-files", SEVERAL}
RESULTS = (Kind.SHELL, Kind.CODE, Kind.WEB, Kind.MCP, Kind.OTHER_TOOL)
_KINDS = {
    "rewriter": (Kind.SHELL,),
    "sandbox": (Kind.SHELL, Kind.CODE, Kind.WEB),
    "graph": (Kind.CODE,),
    "router": (Kind.MCP, Kind.MCP_LISTING),
    "proxy": RESULTS,
}


def family_of(source: Source) -> str:
    """Names a result's family in one of tare's own words, whatever the tool was called."""
    if source.kind is Kind.CODE:
        return FILE_READ if source.tool.lower() in _READING_TOOLS else SEARCH
    return source.family or source.kind.value


def reaches(role: str, kind: Kind, family: str) -> bool:
    """Whether a saver of this role can touch such a result."""
    return kind in _KINDS.get(role, ()) or (role == "graph" and family in _CODE_FAMILIES)


def may_be_ignored(role: str) -> bool:
    """Whether it works only when the agent chooses to call it."""
    return role in ("sandbox", "graph")


def can_be_replayed(role: str) -> bool:
    """Whether recorded text can show what it does."""
    return role in ("rewriter", "sandbox", "proxy")


def takes_results(role: str) -> bool:
    """Whether its hook can take a call, which the next saver then does not get."""
    return role in ("rewriter", "sandbox")
