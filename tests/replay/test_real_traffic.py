"""The estimate and the cache, held to the providers' own counts. See ../shared/exchanges."""

import json
import re
from collections import defaultdict
from itertools import pairwise
from statistics import median

import pytest

from tare.counting import tokenizer
from tare.gateway import read_reply, read_request
from tare.prices import Prices
from tare.replay.field_differences import IgnoredFields, differences
from tare.replay.pricing import RequestPricer
from tare.replay.steps import OriginalExchange, RequestReader, Run, Step
from tests.checks import ROOT
from tests.golden import check_golden
from tests.replay.posting import EXCHANGES, real_exchanges

pytestmark = pytest.mark.skipif(not EXCHANGES, reason="../shared/exchanges is absent")
GUIDE = ROOT / "docs/replay-accuracy.md"
APIS = {
    "anthropic": "Messages",
    "openai": "Chat Completions",
    "responses": "Responses",
    "gemini": "Gemini",
}
STARTS_WARM = "anthropic-cache-real-api"
SEARCHES_THE_WEB = "openai-include-raw-annotations-streaming"


@pytest.fixture(scope="module")
def pricer():
    return RequestPricer(tokenizer(), Prices())


def originals(file):
    reader = RequestReader()
    for position, (post, raw) in enumerate(real_exchanges(file)):
        if raw.status == 200:
            request = read_request(post.path, json.dumps(post.body).encode())
            reply = read_reply(request.api, raw)
            yield OriginalExchange(position, reader.asked(request), raw, reply, reply.usage.output)
            reader.answered(request, reply)


def cache_counts(file, pricer, warm=False):
    """The writes and reads of each request: the provider's, and the simulation's."""
    recorded = list(originals(file))
    run = Run([Step(x.asked, x) for x in recorded], {})
    simulated = pricer.bill([Run(run.steps[:1], {})] * warm + [run]).requests[warm:]
    assert [x.usage.context for x in simulated] == [x.reply.usage.context for x in recorded]
    usages = [x.reply.usage for x in recorded], [x.usage for x in simulated]
    return [[count for x in side for count in (x.cache_write, x.cache_read)] for side in usages]


@pytest.mark.parametrize("file", EXCHANGES, ids=lambda path: path.stem)
def test_the_cache_writes_and_reads_what_the_provider_did(file, pricer):
    real, simulated = cache_counts(file, pricer, warm=file.stem == STARTS_WARM)
    if file.stem == SEARCHES_THE_WEB:  # the manual names this failure, so it must stay true
        assert (max(real), max(simulated)) == (0, 8234)
    else:
        assert simulated == pytest.approx(real, abs=35 if any(real) else 0)


def test_the_manual_gives_the_error_of_a_predicted_change(pricer):
    """Each request is predicted from the one before it in its file."""
    estimator, errors = pricer.estimator, defaultdict(list)
    for old, new in (pair for file in EXCHANGES for pair in pairwise(originals(file))):
        before, after = old.asked.prompt, new.asked.prompt
        if change := new.reply.usage.context - old.reply.usage.context:
            predicted = estimator.anchored(after, old).total - old.reply.usage.context
            plain = sum(map(estimator.tokens, after.pieces)) - sum(
                map(estimator.tokens, before.pieces)
            )
            errors[old.asked.api, "all"].append(abs(predicted / change - 1))
            if not differences(before, after, IgnoredFields()):
                errors[old.asked.api, "weighed"].append(abs(predicted / change - 1))
                errors[old.asked.api, "plain"].append(abs(plain / change - 1))
    guide = GUIDE.read_text(encoding="utf-8")
    for api, name in APIS.items():
        weighed, plain, every = (errors[api, kind] for kind in ("weighed", "plain", "all"))
        cells = len(weighed), f"{median(weighed):.0%}", f"{median(plain):.0%}"
        row = " | ".join(map(str, (name, *cells, len(every), f"{median(every):.0%}")))
        guide, found = re.subn(rf"(?m)^\| {name} \|.*", f"| {row} |", guide)
        assert found == 1
    check_golden(GUIDE, guide)
