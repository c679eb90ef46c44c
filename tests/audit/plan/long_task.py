"""A scripted model that works through a long task, and bills it apart from tare's simulator."""

import random
from functools import cache

from tare.conversation import Usage
from tare.counting import tokenizer
from tare.gateway import Call, Reply

STEP_OUTPUT, SUMMARY_OUTPUT = 300, 5250
REREAD_FILES = "again-1.txt", "again-2.txt"
_ASKS_FOR_A_SUMMARY = "create a detailed summary", "CONTEXT CHECKPOINT COMPACTION"
_WORDS = "order cart price stock refund total item user ship tax the of to and in is".split()  # noqa: SIM905


def prose(tokens, seed):
    words = random.Random(seed).choices(_WORDS, k=tokens)
    lines = (" ".join(words[at : at + 19]) for at in range(0, tokens * 19 // 20, 19))
    return "\n".join(lines)


def write_files(folder, sizes):
    for number, tokens in enumerate(sizes):
        (folder / f"{number}.txt").write_text(prose(tokens, number))
    for name in REREAD_FILES:
        (folder / name).write_text(prose(5000, name))


class LongTask:
    """It prints one file a step. Its cache holds every prefix.

    No script can show what a real model does about a compaction, so this one does what the likely
    case assumes: it writes 5,250 tokens, and then takes two more steps that read 10,000.
    """

    def __init__(self, shell_call, summary_tokens):
        self._summary_tokens = summary_tokens
        self._shell_call, self._count = shell_call, cache(tokenizer().count)
        self.begin(0)

    def begin(self, steps):
        self._files = [f"{number}.txt" for number in range(steps)]
        self._cached, self.log, self.compacted_at = set(), [], []

    def __call__(self, request):
        texts = [x.text for x in request.prompt.pieces if not x.deferred]
        key = read = context = 0
        for text in texts:
            key, context = hash((key, text)), context + self._count(text)
            read = context if key in self._cached else read
            self._cached.add(key)
        if any(words in text for text in texts[-2:] for words in _ASKS_FOR_A_SUMMARY):
            self.compacted_at.append(context)
            self._files[:0] = REREAD_FILES
            words = f"<summary>{prose(self._summary_tokens, context)}</summary>"
            calls, output = (), SUMMARY_OUTPUT
        else:
            calls = (self._shell_call(f"cat {self._files.pop(0)}"),) if self._files else ()
            words, output = prose(STEP_OUTPUT - 20, context), STEP_OUTPUT
        usage = Usage(cache_write=context - read, cache_read=read, output=output)
        self.log.append((request.model, usage))
        return Reply(words, calls, id=f"msg_{len(self.log)}_{context}", usage=usage)


def bash(command):
    return Call("Bash", {"command": command})


def exec_command(command):
    return Call("exec_command", {"cmd": command})
