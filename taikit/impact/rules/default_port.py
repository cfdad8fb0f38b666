"""From a well-known port, to the images and URL schemes that imply it."""

import re
from collections.abc import Iterator

from taikit.impact.formats.sheet import Sheet
from taikit.impact.rules.link import Link, Place, port_of
from taikit.impact.shelf import Shelf, is_config

# Port: the images that listen on it, and the URL schemes that connect to it, unless told otherwise.
# 80 and 443 have no schemes here, because every link to a web page would be a hit.
WELL_KNOWN = {
    21: ("", "ftp"),
    22: ("", "ssh sftp"),
    25: ("postfix", "smtp"),
    53: ("pihole adguardhome coredns unbound bind9", ""),
    80: ("nginx httpd caddy traefik wordpress", ""),
    389: ("openldap", "ldap"),
    443: ("caddy traefik", ""),
    445: ("samba", "smb cifs"),
    465: ("", "smtps"),
    636: ("", "ldaps"),
    1433: ("mssql/server", "mssql sqlserver"),
    1883: ("eclipse-mosquitto mosquitto emqx", "mqtt"),
    2049: ("", "nfs"),
    2181: ("zookeeper", ""),
    2379: ("etcd", ""),
    3000: ("grafana gitea forgejo", ""),
    3100: ("loki", ""),
    3306: ("mysql mariadb percona", "mysql mysql2 mariadb"),
    4222: ("nats", "nats"),
    5432: ("postgres postgresql postgis pgvector timescaledb pgvecto-rs", "postgres postgresql postgis pgsql"),
    5671: ("", "amqps"),
    5672: ("rabbitmq", "amqp"),
    5984: ("couchdb", ""),
    6379: ("redis valkey redis-stack-server keydb", "redis rediss valkey"),
    7687: ("neo4j", "bolt neo4j"),
    8086: ("influxdb", ""),
    8096: ("jellyfin", ""),
    8123: ("home-assistant clickhouse-server", ""),
    8200: ("vault", ""),
    8500: ("consul", ""),
    8883: ("", "mqtts"),
    9000: ("minio", ""),
    9042: ("cassandra", ""),
    9090: ("prometheus", ""),
    9092: ("kafka cp-kafka", "kafka"),
    9093: ("alertmanager", ""),
    9100: ("node-exporter", ""),
    9200: ("elasticsearch opensearch", ""),
    11211: ("memcached", "memcached"),
    27017: ("mongo mongodb", "mongodb"),
    32400: ("plex pms-docker", ""),
}

_IMAGE = (
    r"""(?:(?i:image|repository)["']?\s*[:=]\s*["']?(?:\$\{\w+:?-)?|^FROM\s+|:\s+&\w+\s+["']?(?=\S+:\w)"""
    r"""|\b(?:docker|podman)\s+run\s"""
    r"""(?:\s*(?:-[evpuwh]|--(?:name|net\w*|restart|env\S*|volume|publish|user))\s+\S+|\s*-\S+|(?!))*+\s*)"""
    r"""(?:[^\s"']*/)?(?P<name>[\w-]++)(?=[:@"'}\s]|$)"""
)
_CONTINUED = r"^\s*(?:[\w.:-]+/)*(?P<name>[\w-]++)(?=[:@\s]|$)"
_URL = r"""(?<![\w.-])(?P<start>(?P<name>\w++)(?:\+(?!srv)\w+)?://)(?P<rest>[^\s"'`]*)"""


def implied(shelf: Shelf, subject: str) -> Iterator[Link]:
    images, schemes = WELL_KNOWN.get(port_of(subject) or 0, ("", ""))
    for image in images.split():
        for sheet, index, found in shelf.matches(image, _IMAGE, wanted=is_config):
            if found.string[: found.end()].endswith(image) and found["name"] == image.rpartition("/")[2]:
                yield Link(Place(sheet, index, *found.span("name")))
        for sheet, index, found in shelf.matches(image, _CONTINUED, wanted=is_config):
            if found["name"] == image and _continues_a_run(sheet, index):
                yield Link(Place(sheet, index, *found.span("name")))
    for scheme in schemes.split():
        for sheet, index, found in (*shelf.matches(f"{scheme}://", _URL), *shelf.matches(f"{scheme}+", _URL)):
            if found["name"] == scheme and _leaves_port_out(found["rest"]):
                yield Link(Place(sheet, index, *found.span("start")))


def _continues_a_run(sheet: Sheet, index: int) -> bool:
    """Whether a line goes on with a `docker run` that has had only options so far."""
    for at in range(index - 1, max(-1, index - 50), -1):
        line = sheet.live(at).strip()
        if not line.endswith("\\"):
            return False
        if not line.startswith("-"):
            return bool(re.search(r"\b(?:docker|podman)\s+(?:run|create)\b", line))
    return False


def _leaves_port_out(rest: str) -> bool:
    """Whether what follows a scheme names a host, and no port, not even by a variable."""
    authority = re.sub(r"\$\{[^}]*\}|\[[^\]]*\]", "x", rest).rpartition("@")[2].partition("/")[0].partition("?")[0]
    return authority != "" and ":" not in authority and "port=" not in rest.lower()
