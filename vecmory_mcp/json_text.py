"""Reads JSON with comments and trailing commas, and changes its text only where values change."""

import json
import re
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]++|\\.)*+"|(//[^\n]*|/\*.*?\*/)', re.S)
_STRING_OR_TRAILING_COMMA = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[{]\s*+,|(,)(?=\s*+[\]}])')
_PUNCTUATION = re.compile(r"[\s,:]*")


def parse(text: str) -> Any:
    plain = _strict(text)
    return json.loads(plain if plain.strip() else "{}", object_pairs_hook=_whole)


def comments(text: str) -> list[str]:
    return [comment for comment in _STRING_OR_COMMENT.findall(text) if comment]


def has_trailing_comma(text: str) -> bool:
    return _strict(text) != _without_comments(text)


def rewrite(text: str, wanted: Json) -> str:
    if not _without_comments(text).strip():
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    plain = _without_comments(text)
    start, end = plain.index("{"), plain.rindex("}") + 1
    indent = re.search(r'^([ \t]+)"', plain, re.M)
    editor = _Editor(indent[1] if indent else "  ")
    return text[:start] + editor.changed(text[start:end], parse(text), wanted, "") + text[end:]


@dataclass(frozen=True)
class _Member:
    """Where an item of an array, or a key with its value, lies in its container's text."""

    start: int
    value_start: int
    end: int


@dataclass(frozen=True)
class _Editor:
    """Each method takes the text of one value, and the margin of the line that it starts on."""

    indent: str

    def changed(self, text: str, old: Any, new: Any, margin: str) -> str:
        if old is new or old == new:
            return text
        if isinstance(old, dict) and isinstance(new, dict):
            return self._changed_object(text, old, new, margin)
        if isinstance(old, list) and isinstance(new, list):
            return self._changed_array(text, old, new, margin)
        return self._dumped(new, margin)

    def _changed_object(self, text: str, old: Json, new: Json, margin: str) -> str:
        for index, key in reversed(list(enumerate(old))):
            if key not in new:
                text = _without_member(text, index)
            elif old[key] != new[key]:
                text = self._changed_member(text, index, old[key], new[key], margin)
        for key, value in new.items():
            if key not in old:
                text = self._appended(text, f"{json.dumps(key)}: ", value, margin)
        return text

    def _changed_array(self, text: str, old: list[Any], new: list[Any], margin: str) -> str:
        index = 0
        for position, item in enumerate(old):
            is_surplus = len(old) - position > len(new) - index
            if is_surplus and item not in new[index : index + 1]:
                text = _without_member(text, index)
                continue
            if item != new[index]:
                text = self._changed_member(text, index, item, new[index], margin)
            index += 1
        for item in new[index:]:
            text = self._appended(text, "", item, margin)
        return text

    def _changed_member(self, text: str, index: int, old: Any, new: Any, margin: str) -> str:
        member = _members(text)[index]
        value = self.changed(text[member.value_start : member.end], old, new, margin + self.indent)
        return text[: member.value_start] + value + text[member.end :]

    def _appended(self, text: str, label: str, value: Any, margin: str) -> str:
        members = _members(text)
        comma = "," if members and "," in _without_comments(text)[members[-1].end :] else ""
        if members and not comma:
            text = f"{text[: members[-1].end]},{text[members[-1].end :]}"
        if members and "\n" not in text:
            return f"{text[:-1]} {label}{json.dumps(value, ensure_ascii=False)}{comma}{text[-1]}"
        head, inner = text[:-1].rstrip(), margin + self.indent
        tail = text[len(head) :] if "\n" in text else f"\n{margin}{text[-1]}"
        return f"{head}\n{inner}{label}{self._dumped(value, inner)}{comma}{tail}"

    def _dumped(self, value: Any, margin: str) -> str:
        text = json.dumps(value, indent=self.indent, ensure_ascii=False)
        return text.replace("\n", f"\n{margin}")


def _members(container: str) -> list[_Member]:
    plain, decoder = _strict(container), json.JSONDecoder()
    spans, end = [], 1
    while (gap := _PUNCTUATION.match(plain, end)) and gap.end() < len(plain) - 1:
        _, end = decoder.raw_decode(plain, gap.end())
        spans.append((gap.end(), end))
    if plain.startswith("["):
        return [_Member(start, start, end) for start, end in spans]
    pairs = zip(spans[::2], spans[1::2], strict=True)
    return [_Member(key[0], value[0], value[1]) for key, value in pairs]


def _without_member(container: str, index: int) -> str:
    members, plain = _members(container), _without_comments(container)
    member = members[index]
    before, after = container[: member.start], container[member.end :]
    if "," in plain[member.end :]:
        comma = plain.index(",", member.end)
        after = container[member.end : comma] + container[comma + 1 :]
    elif index:
        comma = plain.rindex(",", 0, member.start)
        before = container[:comma] + container[comma + 1 : member.start]
    space = before[len(before.rstrip()) :]
    if inside := comments(container[member.start : member.end]):
        return before + "".join(f"{comment}\n" for comment in inside) + after
    if "\n" in space and not after.startswith("\n"):
        return before + after.lstrip(" ")  # that line break may be what ends a comment
    text = before.rstrip() + after
    return text if text[1:-1].strip() else text[0] + text[-1]


def _without_comments(text: str) -> str:
    """With spaces in their place, so that every position stays the same."""
    return _STRING_OR_COMMENT.sub(_blanked, text)


def _strict(text: str) -> str:
    return _STRING_OR_TRAILING_COMMA.sub(_blanked, _without_comments(text))


def _blanked(match: re.Match[str]) -> str:
    return re.sub(r".", " ", match[0]) if match[1] else match[0]


def _whole(pairs: list[tuple[str, Any]]) -> Json:
    found: Json = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"`{key}` is given twice")
        found[key] = value
    return found
