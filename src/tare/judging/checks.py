"""Whether a cut lost something that the agent needed."""

from tare.judging.costs import ResultCost
from tare.judging.marks import is_missed, is_tested
from tare.judging.outcomes import ResultOutcome
from tare.judging.piped import Piped, Piping
from tare.judging.texts import StretchText


def check(piping: Piping, text: StretchText, result: ResultCost, scale: float) -> Piped:
    place = text.stretch.place_of(result)
    replayed = piping.replay(place)
    if isinstance(replayed, str):
        return Piped(ResultOutcome(result, replayed, missed=replayed == "failed"), scale)
    outcome = ResultOutcome(result, "replayed")
    if piping.left_of(place):
        needs = sorted(text.needs.get(place, ()), key=lambda x: len(x.suppliers))
        outcome.cut = True
        outcome.checked = any(is_tested(x, piping.left_of) for x in needs)
        emptied = not replayed.shown.strip()
        outcome.missed = emptied or any(is_missed(x, piping.left_of) for x in needs)
    return Piped(outcome, scale, (text.part(place), replayed))
