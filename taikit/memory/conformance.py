"""What memory adds to the contract bundle."""

from taikit.core.vector import accepted, refused
from taikit.memory.recall.excerpt import MAX_SNIPPET

CONSTANTS = {"MAX_SNIPPET_LENGTH": MAX_SNIPPET}

VECTORS = [
    accepted("a fact needs only its text", "facts.add", {"fact": "Backups run at night"}),
    refused("a blank fact", "facts.add", {"fact": " "}, "fact", "pattern"),
    refused("a scope with no kind", "facts.add", {"fact": "x", "scope": "homelab"}, "scope", "pattern"),
    refused("an importance above 1", "facts.add", {"fact": "x", "importance": 5}, "importance", "maximum"),
    refused("an author that is given", "facts.add", {"fact": "x", "author": "x"}, "author", "additionalProperties"),
    accepted("a lone quote is a query", "recall", {"query": '"'}),
    accepted("a brief needs nothing", "brief", {}),
]
