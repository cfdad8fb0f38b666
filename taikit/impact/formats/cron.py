"""Crontabs."""

from taikit.core.regex import regex
from taikit.impact.formats.sheet import Sheet
from taikit.impact.names import Within

_JOB = regex(r"\s*(@[a-z]+|(?:[\d*][\w*/,-]*\s+){3}[\w*/,-]+\s+[\w*/,-]+)\s+\S")


class Crontab(Sheet):
    @classmethod
    def fits(cls, path: str, text: str) -> bool:
        return "cron" in "/".join(path.lower().rsplit("/", 2)[-2:]) and not text.startswith("#!")

    def within(self, index: int) -> Within | None:
        job = _JOB.match(self.live(index))
        return Within("cron job", f"{self.name} at {' '.join(job[1].split())}") if job else None
