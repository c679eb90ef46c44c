"""What a saver is worth on real work, as both `tare audit` and `tare tokens` state it."""

from tare.evidence.layout import trials_section
from tare.evidence.mix import Mix, Slice, band_of, load_mix, reference_mix
from tare.evidence.reach import family_of, may_be_ignored, reaches
from tare.evidence.trials import Trial, trials_in_words, trials_of
from tare.evidence.worth import ASSUMPTIONS, Verdict, faulty, highest_miss_rate, worth

__all__ = [
    "ASSUMPTIONS",
    "Mix",
    "Slice",
    "Trial",
    "Verdict",
    "band_of",
    "family_of",
    "faulty",
    "highest_miss_rate",
    "load_mix",
    "may_be_ignored",
    "reaches",
    "reference_mix",
    "trials_in_words",
    "trials_of",
    "trials_section",
    "worth",
]
