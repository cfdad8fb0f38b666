"""Questions, their answers, and what a new channel shows once."""

from collections.abc import Iterable
from typing import Any

from taikit.commands.output import NOT_DONE, SAID_NO
from taikit.commands.render.view import LinesView, cell, exactly


class AskedView(LinesView):
    """Its id alone, so that a script can keep it."""

    def lines(self) -> Iterable[str]:
        return [self.data["id"]]

    def notices(self) -> Iterable[str]:
        return [f"Anyone can answer at {self.data['callbackUrl']}"] if "callbackUrl" in self.data else []


class AnswerView(LinesView):
    def lines(self) -> Iterable[str]:
        return [_spelled(self.data["answer"])] if "answer" in self.data else []

    def notices(self) -> Iterable[str]:
        if self.data["state"] != "answered":
            yield f"{self.data['id']} is {self.data['state']}" + (", so this is its default." * ("answer" in self.data))

    def status(self) -> int:
        return NOT_DONE if "answer" not in self.data else SAID_NO if self.data["answer"] is False else 0


class QuestionView(LinesView):
    def lines(self) -> Iterable[str]:
        return question_lines(self.data)


class RenderedView(LinesView):
    def lines(self) -> Iterable[str]:
        return [self.data["text"].removesuffix("\n")]


class NotifiedView(LinesView):
    def lines(self) -> Iterable[str]:
        return [self.data["id"]]

    def notices(self) -> Iterable[str]:
        return [f"It goes to the feed{''.join(f', {name}' for name in self.data['channels'])}."]


def question_lines(question: dict[str, Any]) -> Iterable[str]:
    state = f"until {question['expiresAt']}" if question["state"] == "pending" else question["state"]
    yield cell(f"{question['id']}: {question['askedBy']} asks ({question['format']}, {state})")
    yield from (f"  {line}" for line in question["question"].splitlines())
    yield from (f"  {number}. {cell(option)}" for number, option in enumerate(question["options"], 1))
    yield from (cell(f"  attached: {each['name']} at {each['url']}") for each in question["attachments"])
    shown = {name: question.get(name) for name in ("link", "schema", "default", "answer")}
    yield from (f"  {name}: {cell(_spelled(value))}" for name, value in shown.items() if value is not None)


def _spelled(answer: Any) -> str:
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    return answer if isinstance(answer, str) else exactly(answer)
