"""Whether a model's quotation was really written."""

import re

_QUOTE_MARKS = str.maketrans("’‘“”", "''\"\"")
_LONGEST = 1_000
_FEWEST_WORDS = 2


def find(quote: object, text: str) -> str | None:
    """The passage as it stands in the text. Case, spacing and the style of quote marks may differ.

    One word proves nothing, unless it is all that was written.
    """
    if not isinstance(quote, str) or len(quote) > _LONGEST or not re.search(r"\w", quote):
        return None
    pieces = quote.translate(_QUOTE_MARKS).strip().rstrip(".").split()
    pattern = r"\s+".join(map(re.escape, pieces))
    # Not from or to the middle of a word: "do" is no quotation of "don't".
    bounded = rf"(?<![A-Za-z])(?<![A-Za-z]'){pattern}(?!'?[A-Za-z])"
    found = re.search(bounded, text.translate(_QUOTE_MARKS), re.I)
    if found is None:
        return None
    passage = text[found.start() : found.end()]
    is_unspaced = not passage.isascii() and len(passage) > _FEWEST_WORDS  # as Chinese is
    if len(pieces) < _FEWEST_WORDS and not is_unspaced and len(text.split()) > 1:
        return None
    return passage
