"""A count from a text's shape alone, for where loading a tokenizer would take too long."""

import re
from functools import lru_cache

_TOKEN = re.compile(
    r"""
    [ -/:-@\[-`{-~]?                                # one mark or space joins a word
    (?: (?=[A-Za-z]{0,5}[AEIOUaeiouy])[A-Z]?[a-z]{1,12}
      | [A-Z]{1,4} | [a-z]{1,2}                     # abbreviations fall apart
      | [\x80-\u07ff]{1,5} )
    | \d{1,3} | [^\x00-\x7f]{1,2} | [ ]?[!-/:-@\[-`{-~]{1,4}\n* | \s+
    """,
    re.X,
)


def rough_count(text: str) -> int:
    """Estimate a text's tokens. On prose, code and compact JSON it is within a tenth of o200k."""
    return sum(map(_in_paragraph, text.split("\n\n")))


@lru_cache(maxsize=2048)  # a host sends the same paragraphs in every session
def _in_paragraph(text: str) -> int:
    return len(_TOKEN.findall(text))
