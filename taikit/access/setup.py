"""The token that lets a new server's first admin in."""

from taikit.access import tokens
from taikit.access.minting import SETUP
from taikit.access.tokens import Token
from taikit.core.caller import OPERATOR
from taikit.core.clock import now, seconds
from taikit.store.database import Database

LIFETIME = "24h"


def is_done(db: Database) -> bool:
    """Whether there has been an admin key, whatever has become of it."""
    return db.row("SELECT 1 FROM milestones WHERE name = ?", SETUP) is not None


def offer(db: Database) -> str | None:
    with db.transaction():
        return None if is_done(db) else tokens.issue(db, "setup", Token(OPERATOR, SETUP, now() + seconds(LIFETIME), 1))
