"""ATIF: a step for each prompt and each reply, with the reply's results. Counts are optional."""

import re
import zlib

from msgspec.structs import replace

from tare.conversation import Conversation, Kind, Request, Usage
from tare.conversation.cache import rules_of
from tare.conversation.record import BreakCause, Unrecorded
from tare.histories.agents import AGENTS
from tare.histories.agents.atif import Atif, rows
from tare.histories.readers import calls
from tare.histories.readers.base import Context, Reader, parse_time, reply_part, safe_name
from tare.histories.readers.file import HistoryFile
from tare.histories.readers.lines import ANY, UnknownFormat, Unreadable, decode
from tare.histories.readers.lump_sums import share_out, split, usage_beyond, usage_from_context
from tare.histories.transcript import HostTotal, Transcript

_VERSION = "ATIF-v1."
_TOOLS = {tool: kind for agent in AGENTS.values() for tool, kind in agent.tools.items()}
_HARBORS_NOTES = re.compile(r"(?:\A|\n\n)\[(?:stdout\]\n|stderr\]\n|metadata\] \{)")
"""After a result of Claude Code's, Harbor repeats the output. The model never saw that."""


class TrajectoryReader(Reader[rows.Trajectory]):
    decoder = rows.TRAJECTORY

    def __init__(self, file: HistoryFile) -> None:
        super().__init__(file.detail)
        self._file = file
        self._transcript = Transcript(Atif.name, [])

    def finish(self) -> Transcript:
        return self._transcript.without_empty()

    def read(self, trajectory: rows.Trajectory) -> None:
        if not trajectory.schema_version.startswith(_VERSION):
            raise UnknownFormat(Atif.title, trajectory.schema_version.removeprefix("ATIF-v"))
        self._read(trajectory, trajectory.session_id, subagent=False)

    def _read(self, trajectory: rows.Trajectory, session: str | None, *, subagent: bool) -> None:
        if trajectory.steps is None:
            raise Unreadable("a trajectory without steps")
        run = _Run(self._file, self._transcript, trajectory, session, subagent)
        for raw in trajectory.steps:
            try:
                run.take(decode(rows.STEP, raw))
            except Unreadable as error:
                self._file.skip(f"a step: {error}")
        run.settle()
        for inner in trajectory.subagent_trajectories or ():
            self._read(inner, session, subagent=True)


class _Run:
    """Reads one trajectory's steps. Claude Code's holds its subagents' steps among its own."""

    def __init__(
        self,
        file: HistoryFile,
        transcript: Transcript,
        trajectory: rows.Trajectory,
        session: str | None,
        subagent: bool,
    ) -> None:
        self._detail, self._transcript, self._trajectory = file.detail, transcript, trajectory
        self._session, self._subagent = session, subagent
        self._agent = trajectory.agent or rows.AgentInfo()
        self._contexts: dict[str, Context] = {}
        self._counted: list[Request] = []
        self._without_input: list[tuple[Conversation, Request]] = []
        self._records_writes = False
        self._is_whole = not (
            trajectory.continued_trajectory_ref or trajectory.subagent_trajectories
        )
        """Whether its final totals cover nothing but its own steps."""
        # Ids and times are optional, and some converters give every run the same id.
        digest = 0
        for raw in trajectory.steps or ():
            digest = zlib.crc32(raw, digest)
        self._digest = f"{session} {trajectory.trajectory_id} {digest}"

    def take(self, step: rows.Step) -> None:
        context, extra = self._context(step), step.extra or rows.StepExtra()
        results = step.observation.results if step.observation else []
        if step.is_copied_context or any(x.subagent_trajectory_ref for x in results):
            self._is_whole = False
        is_reply = step.source == "agent" and not step.is_copied_context
        is_summary = extra.pi_event_type in ("compaction", "branch_summary")
        if is_reply and step.llm_call_count != 0:
            self._count(context, step, aside=is_summary)
        if not self._detail:
            return
        if extra.pi_event_type == "compaction" or _replaces_context(extra.context_management):
            context.compact()
        text, images = calls.text_and_images(decode(ANY, step.message))
        if step.is_copied_context or is_summary:
            context.add(Kind.SUMMARY, text, images)
        elif is_reply:
            self._reply(context, step, text)
        else:
            context.add(Kind.PROMPT if step.source == "user" else Kind.REMINDER, text, images)
        # Terminus gives one result, with no id, for all the commands of a step.
        last_call = step.tool_calls[-1].tool_call_id if step.tool_calls else ""
        for result in results:
            text, images = calls.text_and_images(decode(ANY, result.content))
            if self._agent.name == "claude-code":
                text = _HARBORS_NOTES.split(text, maxsplit=1)[0]
            if step.is_copied_context:
                context.add(Kind.SUMMARY, text, images)
            elif text or images:
                call_id = result.source_call_id or last_call
                context.pending.append(context.result(call_id, text, images, str))

    def settle(self) -> None:
        """Compares the steps with the final totals, and fills in or notes what they lack."""
        final = self._trajectory.final_metrics
        total = self._usage(final.as_metrics()) if final and self._is_whole else Usage()
        blank = [request for _, request in self._without_input]
        rest = usage_beyond(total, Usage.sum(x.usage for x in (*self._counted, *blank)))
        missing = total.context - sum(x.usage.context for x in self._counted)
        if blank and missing > 0:
            # A final total may be the only one to tell the cache apart, also for other steps.
            share_out(
                usage_from_context(missing, rest.cache_read, rest.cache_write, rest.output), blank
            )
        elif final and total.context and self._session and not self._subagent:
            cost = final.total_cost_usd or 0
            self._transcript.host_totals[self._session] = HostTotal(total.total, cost)
        for conversation, request in self._without_input:
            if request.usage.total:
                conversation.asides.append(request)
            elif not total.context:  # otherwise it is more of another step's reply
                self._transcript.uncounted += 1
        for request in () if self._records_writes else self._counted:
            if not request.unrecorded and rules_of(request.model).needs_marks:
                request.unrecorded = Unrecorded.CACHE_WRITES

    def _context(self, step: rows.Step) -> Context:
        extra = step.extra or rows.StepExtra()
        chain = str(extra.agent_id) if extra.is_sidechain else ""
        if chain not in self._contexts:
            subagent = self._subagent or bool(chain)
            conversation = Conversation(Atif.name, subagent=subagent, id=self._session)
            self._contexts[chain] = Context(conversation, self._detail)
            self._transcript.conversations.append(conversation)
        context = self._contexts[chain]
        if isinstance(extra.cwd, str) and not context.conversation.folder:
            context.conversation.folder = extra.cwd
        return context

    def _count(self, context: Context, step: rows.Step, *, aside: bool) -> None:
        conversation, metrics = context.conversation, step.metrics or rows.Metrics()
        model = safe_name(step.model_name or self._agent.model_name, "unknown")
        usage, time = self._usage(metrics), parse_time(step.timestamp)
        ordinal = len(self._counted) + len(self._without_input)
        run = f"{self._session} {step.timestamp} {usage.total}" if time else self._digest
        request = Request(model, usage, time, f"{run} {ordinal}")
        request.by_subagent = conversation.subagent
        if not usage.context:
            request.unrecorded = Unrecorded.INPUT
            self._without_input.append((conversation, request))
        elif step.llm_call_count and step.llm_call_count > 1:
            shares = split(request, step.llm_call_count)
            self._counted += shares
            conversation.asides += shares
        else:
            self._counted.append(request)
            if aside:
                conversation.asides.append(request)
            else:
                context.fixed.set(BreakCause.EFFORT, step.reasoning_effort)
                context.send(request)

    def _usage(self, metrics: rows.Metrics) -> Usage:
        extra = metrics.extra or rows.ExtraCounts()
        self._records_writes |= extra.cache_write is not None
        context, output = metrics.prompt_tokens or 0, metrics.completion_tokens or 0
        write = extra.cache_write or 0
        # Harbor leaves these two out of its counts for opencode.
        if self._agent.name.startswith("opencode") and metrics.prompt_tokens is not None:
            context, output = context + write, output + (extra.reasoning_tokens or 0)
        read = metrics.cached_tokens or 0
        if 0 < context < read + write:  # some other converter left the writes out
            context += write
        usage = usage_from_context(context, read, write, output)
        hour = extra.cache_creation.ephemeral_1h_input_tokens if extra.cache_creation else 0
        return replace(usage, cache_write_1h=min(hour, usage.cache_write)) if hour else usage

    def _reply(self, context: Context, step: rows.Step, text: str) -> None:
        if context.keeps_text:
            thought = calls.text_of(decode(ANY, step.reasoning_content))
            calls.add_to_reply(context, reply_part(Kind.THINKING, thought))
        calls.add_to_reply(context, reply_part(Kind.REPLY, text))
        for call in step.tool_calls or ():
            kind = calls.kind_of(call.function_name, _TOOLS, "mcp_")
            calls.add_call(context, kind, call.tool_call_id, call.function_name, call.arguments)


def _replaces_context(management: object) -> bool:
    return isinstance(management, dict) and management.get("boundary") == "replace"
