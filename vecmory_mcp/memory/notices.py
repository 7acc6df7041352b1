"""What a caller should pass on, though its call succeeded."""


class Notices:
    def __init__(self) -> None:
        self._texts: list[str] = []

    def add(self, text: str) -> None:
        if text not in self._texts:
            self._texts.append(text)

    def take(self) -> list[str]:
        texts = self._texts
        self._texts = []
        return texts
