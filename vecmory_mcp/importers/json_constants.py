"""Python and pandas write `NaN` and `Infinity` into JSON, where a strict parser refuses them."""

import re

_STRING_OR_CONSTANT = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity', re.S)
_MAY_GO_ON = "\\-NaInfity"  # the characters of an escape or a constant that was cut in two


class ConstantsAsNull:
    """Rewrites a text that comes in pieces, which may be cut anywhere."""

    def __init__(self) -> None:
        self.held_back = ""
        """The end of the last piece, whose meaning depends on the next."""
        self._open_quote = ""

    def replaced(self, piece: str) -> str:
        piece = self.held_back + piece
        whole = piece.rstrip(_MAY_GO_ON)
        self.held_back = piece[len(whole) :]
        opening = self._open_quote
        text = opening + whole
        quotes = text.replace("\\\\", "").replace('\\"', "").count('"')
        self._open_quote = '"' if quotes % 2 else ""
        if "NaN" in text or "Infinity" in text:
            text = _STRING_OR_CONSTANT.sub(lambda found: found[1] or "null", text)
        return text.removeprefix(opening)
