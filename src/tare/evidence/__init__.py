"""What a saver is worth on real work, as both `tare audit` and `tare tokens` state it."""

from tare.evidence.layout import trials_section
from tare.evidence.mix import Mix, MixSlice, band_of, reference_mix
from tare.evidence.reach import family_of, may_be_ignored, reaches
from tare.evidence.trials import BilledTrial, trials_in_words, trials_of
from tare.evidence.verdict import Verdict, fault_verdict, verdict_of

__all__ = [
    "BilledTrial",
    "Mix",
    "MixSlice",
    "Verdict",
    "band_of",
    "family_of",
    "fault_verdict",
    "may_be_ignored",
    "reaches",
    "reference_mix",
    "trials_in_words",
    "trials_of",
    "trials_section",
    "verdict_of",
]
