"""Records as a search reads them: through their mentions, each as a doc of one text."""

from collections.abc import Collection, Iterator

from taikit.context import Context
from taikit.core.power import GLOBAL
from taikit.docs.corpus import Doc
from taikit.docs.passage import Passage
from taikit.docs.roots import HERE, Root
from taikit.impact.boundaries import Match
from taikit.impact.finding import Finding
from taikit.impact.matcher import search
from taikit.impact.subject import Subject
from taikit.plugins import installed
from taikit.store import mentions
from taikit.store.database import among
from taikit.store.mentions import RECALLED_TYPES
from taikit.store.text_index import MENTIONS


class RecordDoc(Doc, eq=False):
    readable: bool
    passage: Passage


class Records:
    """Use it inside one snapshot of the database."""

    def __init__(self, ctx: Context, types: Collection[str], project: str | None) -> None:
        self._db = ctx.db
        self._caller = ctx.caller
        self._own_tools = {entry.tool for entry in ctx.table.entries.values() if entry.mcp}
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
        named = set()
        for doc in filter(None, map(self._docs.get, sorted(ids))):
            lines = search(subject, doc.passage, inside_secrets=doc.readable or doc.root.source in RECALLED_TYPES)
            if best := max(lines, key=lambda found: found[2][0], default=None):
                index, line, (match, start, end) = best
                named |= {doc.path} if match > Match.NEAR else set()
                yield Finding(doc, index + 1, line, start, end, match, "record", doc.passage.secrets.get(index, ()))
        if self._is_tool(subject.text):
            for mention in mentions.relying_on(self._db, [subject.text])[subject.text]:
                if mention.typed_id not in named and (matching := self._doc(mention)):
                    yield Finding(
                        matching, 1, mention.text, 0, 0, Match.INDIRECT, "record", reason="pattern", name=mention.tools
                    )

    def _is_tool(self, name: str) -> bool:
        """Only then does a pattern speak of it."""
        if name in self._own_tools or self._db.row("SELECT 1 FROM tools WHERE name = ?", name):
            return True
        return "_" in name and name.islower() and name in installed.tools()

    def _doc(self, mention: mentions.Mention) -> RecordDoc | None:
        if mention.source_type not in self._types or not mention.applies(self._project):
            return None
        name, number = mention.typed_id, mention.typed_id.partition(":")[2]
        # The root's id puts the records of one type in order.
        root = Root(int(number) if number.isdigit() else 0, mention.source_type, HERE, "", True, "")
        # A command or an address may hold a secret. What a person wrote down is shown as it is.
        passage = Passage(
            mention.searched, name, stored_secrets="{}" if mention.source_type in RECALLED_TYPES else None
        )
        readable = self._caller.may(mention.reader) or mention.owner == self._caller.principal
        title = mention.title if mention.source_type in RECALLED_TYPES else name
        return RecordDoc(None, root, name, "record", GLOBAL, None, title, name, readable, passage)
