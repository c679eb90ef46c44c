"""Made-up results, small enough to add up on paper. An ask and a call are 10 tokens each."""

from tare.conversation import Kind
from tare.evidence import reference_mix, verdict_of
from tare.evidence.history import AuditedHistory, AuditedSaver
from tare.hosts import StandingCost
from tare.results import Platform
from tare.tokens.result import (
    SaverCounter,
    SaverResult,
    ScenarioCall,
    ScenarioResult,
    ScenarioSet,
    Standing,
    Tokens,
    TokensResult,
)

MIX = reference_mix()
MISSING = SaverResult(status="unavailable", role="router", reason="put your own copy on PATH")


def judged(*savers, standing=0, **amounts):
    return AuditedSaver(verdict=verdict_of(savers, standing=standing, **amounts), standing=standing)


def history(*savers, stack=None, credit=""):
    """A thousand standing tokens are 1% of its bill."""
    return AuditedHistory(
        credit=credit, conversations=4, requests=100, standing_token=0.001, prose=0, schemas=0,
        shares={Kind.SHELL: {"git log": 3, "grep": 1}, Kind.CODE: {"file read": 20}},
        savers={x.verdict.savers[0]: x for x in savers}, stack=stack,
    )  # fmt: skip


TEAMS = tuple(
    history(
        judged("rtk", standing=0.1, saved=rtk, unchecked=1.5, likely_misses=0.5, unreplayed=1),
        judged("sandbox", standing=standing, saved=0, used_well=20),
        stack=judged("rtk", "sandbox", standing=standing, saved=rtk - 1, has_optional_tools=True),
        credit=credit,
    )
    for credit, rtk, standing in (("a made-up team", 0.5, 1), ("another", 1, 3))
)


def call(seen, step="plain", raw=None, tool="Bash", command="git log", **fields):
    return ScenarioCall(
        tool=tool, arguments={"command": command}, exit_code=0, raw_tokens=raw or seen,
        seen_tokens=seen, call_tokens=10, step=step, **fields,
    )  # fmt: skip


def scenario(name, *calls, **fields):
    calls = tuple(call(x) if isinstance(x, int) else x for x in calls)
    defaults = {
        "status": "recovered" if fields.get("miss") else "ok",
        "facts": (("fact",),),
        "action": f"run {name}",
    }
    return ScenarioResult(
        id=name,
        calls=calls,
        ask_tokens=10,
        input_tokens=10 + sum(x.seen_tokens for x in calls),
        output_tokens=sum(x.call_tokens for x in calls),
        **defaults | fields,
    )


def loads(saver, tokens):
    return StandingCost("instructions" if saver else "tools", saver or "git", saver, tokens)


def arm(*scenarios, savers=None, standing=(), **fields):
    """The baseline, unless it is given `savers`: their names, or their records by name."""
    if isinstance(savers, list):
        savers = {name: SaverResult(status="ok", version="1.0") for name in savers}
    counted = [*standing, *(x for x in scenarios if x.status != "failed")]
    defaults = {
        "token_source": "estimated",
        "model": "claude-haiku-4-5",
        "created": "2026-01-02T03:04:05+00:00",
        "platform": Platform("linux-x64", cpu="a CPU", cores=2, memory_gib=8),
        "tare_version": "0.1.0",
        "workload": ScenarioSet("made-up", "tree", "scenarios"),
        "host_prompt_tokens": 10_000,
        "mix": MIX,
        "histories": TEAMS,
    }
    return TokensResult(
        mode="baseline" if savers is None else "stack",
        savers=savers or {},
        scenarios=scenarios,
        standing=Standing(*_sums(standing), tuple(standing)),
        totals=Tokens(*_sums(counted)),
        **defaults | fields,
    )


def _sums(parts):
    return sum(x.input_tokens for x in parts), sum(x.output_tokens for x in parts)


PLAIN = {
    "git-log": scenario("git-log", 2000),
    "tests": scenario(
        "tests", call(500, command="pytest", raw=50_000, cut=True), call(200, "narrow")
    ),
    "listing": scenario("listing", 30, facts=()),
    "search": scenario("search", call(600, command="grep -rn x")),
    "read": scenario("read", call(400, tool="Read")),
    "broken": scenario("broken", 5, status="failed", reason="the plain command timed out"),
}
TAKEN = {
    "rtk": [
        scenario("git-log", call(300, "saver"), saver="rtk"),
        scenario("tests", call(100, "saver"), saver="rtk"),
        scenario("listing", call(60, "saver"), saver="rtk", facts=()),
        scenario(
            "search", call(200, "saver"), call(450, "follow-up"), saver="rtk",
            miss="facts", lost_facts=(("core.py", "2669"),), misleading=True,
        ),
    ],
    "sandbox": [
        scenario(
            "tests", call(50, "saver", tool="mcp__sandbox__run"), *PLAIN["tests"].calls,
            saver="sandbox", miss="facts", lost_facts=(("test_a",),), exit_status="hidden",
        ),
    ],
}  # fmt: skip
LOADED = {
    "rtk": [loads("rtk", 100)],
    "sandbox": [
        loads("sandbox", 500),
        StandingCost("look-up", "mcp__sandbox__run", "sandbox", 280, 20, 1, "tests"),
    ],
}
SAVERS = {
    "rtk": SaverResult(
        status="ok", version="1.1.0", role="rewriter", origin="a wheel",
        counter=SaverCounter("rtk", 9000, 900),
    ),
    "sandbox": SaverResult(status="ok", version="2.0", role="sandbox", origin="a package"),
    "router": MISSING,
}  # fmt: skip


def stack_of(*names, **fields):
    """A later saver takes a scenario from an earlier one."""
    taken = {x.id: x for name in names for x in TAKEN.get(name, ())}
    standing = [loads(None, 50), *(x for name in names for x in LOADED.get(name, ()))]
    savers = {name: SAVERS[name] for name in names} or None
    return arm(*(PLAIN | taken).values(), savers=savers, standing=standing, **fields)


# 2,020 + 730 + 50 + 620 + 420 + 50 standing = 3,890
BASELINE = stack_of()
# 320 + 790 + 80 + 680 + 420 + 950 standing = 3,240
STACK = stack_of("rtk", "sandbox", "router", call_outs={"sandbox": {"updates.example": 2}})
ABLATIONS = [
    stack_of("rtk", ablation="only-rtk"),  # 320 + 120 + 80 + 680 + 420 + 150 = 1,770
    stack_of("sandbox", ablation="only-sandbox"),  # 3,890 + 60 + 800 = 4,750
    stack_of("sandbox", ablation="without-rtk"),
    stack_of("rtk", ablation="without-sandbox"),
]
