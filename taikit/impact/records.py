"""Records as a search reads them: through their mentions, each as a doc of one text."""

from collections.abc import Collection, Iterator

from taikit.core.caller import Caller
from taikit.core.power import GLOBAL
from taikit.docs.corpus import Doc
from taikit.docs.passage import Passage
from taikit.docs.roots import HERE, Root
from taikit.impact.finding import Finding
from taikit.impact.matcher import search
from taikit.impact.subject import Subject
from taikit.store import mentions
from taikit.store.database import Database, among
from taikit.store.text_index import MENTIONS


class RecordDoc(Doc, eq=False):
    readable: bool
    passage: Passage


class Records:
    """Use it inside one snapshot of the database."""

    def __init__(self, db: Database, caller: Caller, types: Collection[str], project: str | None) -> None:
        self._db = db
        self._caller = caller
        self._types = types
        self._project = project
        self._docs: dict[int, RecordDoc | None] = {}

    def exist(self) -> bool:
        sql = "SELECT 1 FROM mentions WHERE source_type IN ? AND coalesce(project = ?, true) LIMIT 1"
        return self._db.row(sql, among(self._types), self._project) is not None

    def findings(self, subject: Subject) -> Iterator[Finding]:
        """The best line of each record."""
        ids = {each for needle in subject.needles for each in MENTIONS.holding(self._db, needle.split())}
        if new := ids - self._docs.keys():
            self._docs.update((at, self._doc(mention)) for at, mention in mentions.by_id(self._db, new).items())
        for doc in filter(None, map(self._docs.get, sorted(ids))):
            lines = search(subject, doc.passage, inside_secrets=True)
            if best := max(lines, key=lambda found: found[2][0], default=None):
                index, line, (match, start, end) = best
                yield Finding(doc, index + 1, line, start, end, match, "record")

    def _doc(self, mention: mentions.Mention) -> RecordDoc | None:
        if mention.source_type not in self._types or not mention.applies(self._project):
            return None
        name, number = mention.typed_id, mention.typed_id.partition(":")[2]
        # The root's id puts the records of one type in order.
        root = Root(int(number) if number.isdigit() else 0, mention.source_type, HERE, "", True, "")
        passage = Passage(mention.text, name, stored_secrets="{}")
        return RecordDoc(
            None, root, name, "record", GLOBAL, None, mention.title, name, self._caller.may(mention.reader), passage
        )
