"""Whether a prompt may hold a lasting rule, and so is worth a closer look."""

from vecmory_mcp.learning import rules


def may_hold_a_rule(prompt: str) -> bool:
    lessons = rules.lessons(prompt)
    return bool(lessons.rules or lessons.complaint)
