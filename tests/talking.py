"""Filling the conversation log, and reading it back."""

from tests.support import Conversation, vecmory_json


def talk(project, *texts):
    """A new conversation of prompts and reports in turn."""
    chat = Conversation(project)
    for number, text in enumerate(texts):
        (chat.report if number % 2 else chat.prompt)(text)
    return chat


def logged(*options):
    """The text of each turn of a small log, oldest first."""
    hits = vecmory_json("recall", "anything", "--mode", "conversation", "-k", 30, *options)
    hits.sort(key=lambda hit: (hit["created_at"], int(hit["id"].partition("-")[2])))
    return [hit["text"] for hit in hits]
