"""The mentions that every record but memory's should have."""

from taikit.access import keys, roles
from taikit.apps import baselines
from taikit.apps import stored as apps
from taikit.automations import stored as automations
from taikit.connections import stored
from taikit.guard import grants, rules
from taikit.mcp import servers
from taikit.resources import stored as resources
from taikit.store import mentions
from taikit.store.database import Database
from taikit.store.mentions import Mention
from taikit.tools import sources

_LIVING_OWNER = "NOT EXISTS (SELECT 1 FROM principals WHERE principals.id = owner AND deleted_at IS NOT NULL)"


def missing(db: Database) -> list[Mention]:
    wanted = [
        *(key.mention for key in keys.unrevoked(db) if key.status != "expired"),
        *(role.mention for role in roles.every(db)),
        *(source.mention for source in sources.every(db)),
        *(connection.mention for connection in stored.select(db, _LIVING_OWNER)),
        *(rule.mention for rule in rules.every(db)),
        *(grant.mention for grant in grants.active(db, _LIVING_OWNER)),
        *(server.mention for server in servers.every(db)),
        *(resource.mention for resource in resources.select(db)),
        *(automation.mention for automation in automations.select(db, _LIVING_OWNER)),
        *(apps.mention_of(db, app) for app in apps.select(db, "true")),
        *(baseline.mention for baseline in baselines.select(db)),
    ]
    whole = mentions.indexed(db)
    return [mention for mention in wanted if mention.text and not whole.get(mention.typed_id)]


def mend(db: Database) -> None:
    with db.transaction():
        for mention in missing(db):
            mentions.erase(db, mention.typed_id)
            mentions.write(db, mention)
