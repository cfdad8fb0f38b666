"""What `impact` adds to the contract bundle."""

from taikit.core.vector import Vector, accepted, refused
from taikit.impact.snippet import MAX_SNIPPET

CONSTANTS = {"MAX_SNIPPET": MAX_SNIPPET}

# For each subject: lines that are exact hits, partial hits, and no hits.
_MATCHES = {
    "5432": (
        ["db:5432", "5432/tcp", "${PORT:-5432}"],
        ["psql -p5432", "0.5432"],
        ["15432", "54321", "ab12cd5432ef34ab56"],
    ),
    "/srv/data": (
        ["/srv/data/x", "/srv/data:/d", "%2Fsrv%2Fdata"],
        ["/srv/data-old", "/srv/data.bak", "/mnt/srv/data"],
        ["/srv/database", "/data/srv"],
    ),
    "10.0.0.5": (["10.0.0.5:80"], [], ["10.0.0.50", "110.0.0.5", "10.5.0.1"]),
    "postgres": (
        ["POSTGRES", "postgres.service"],
        ["app_postgres_1", "postgresClient", "psql -Upostgres"],
        ["postgresql"],
    ),
    "nas.lan": (["nas\\.lan"], ["backup.nas.lan"], ["nas-lan"]),
    "café": (["CAFÉ", "cafe\u0301"], [], ["cafe"]),
    "数据库": (["迁移数据库到新机器"], [], ["数据"]),
    "db": (["db"], ["db_host"], ["feedback"]),
    "C++": (["c++"], [], ["C+", "abc++"]),
}

VECTORS = [
    accepted("a subject is enough", "impact", {"subject": "5432"}),
    accepted("the largest page", "impact", {"subject": "5432", "limit": 10_000}),
    refused("a body that is not an object", "impact", ["5432"], "", "type"),
    refused("no subject", "impact", {}, "subject", "required"),
    refused("a blank subject", "impact", {"subject": " "}, "subject", "pattern"),
    refused("a subject of two lines", "impact", {"subject": "a\nb"}, "subject", "pattern"),
    refused("a port as a number", "impact", {"subject": 5432}, "subject", "type"),
    refused("a query in place of options", "impact", {"subject": "x", "query": "x"}, "query", "additionalProperties"),
    refused("a limit of none", "impact", {"subject": "x", "limit": 0}, "limit", "minimum"),
    refused("a limit over the cap", "impact", {"subject": "x", "limit": 10_001}, "limit", "maximum"),
    refused("a limit with a fraction of zero", "impact", {"subject": "x", "limit": 5.0}, "limit", "type"),
    refused("a limit that is a boolean", "impact", {"subject": "x", "limit": True}, "limit", "type"),
    refused("a made-up cursor", "impact", {"subject": "x", "cursor": "next"}, "cursor", "pattern"),
    *(
        Vector(
            name=f"the lines that hold {subject}",
            operation="impact",
            input={"subject": subject},
            valid=True,
            given={"lines": "\n".join([*misses, *partial, *exact])},
            expect={
                '[.data[] | select(.match == "exact") | .snippet]': exact,
                '[.data[] | select(.match == "partial") | .snippet]': partial,
                ".meta.available": len(exact) + len(partial),
            },
        )
        for subject, (exact, partial, misses) in _MATCHES.items()
    ),
]
