"""Which format a file is read as."""

from taikit.docs.corpus import Doc
from taikit.docs.passage import Passage
from taikit.impact.formats.compose import Compose
from taikit.impact.formats.cron import Crontab
from taikit.impact.formats.hosts import HostsFile, SshConfig
from taikit.impact.formats.inventory import Inventory
from taikit.impact.formats.kubernetes import Kubernetes
from taikit.impact.formats.nginx import Nginx
from taikit.impact.formats.sheet import Sheet
from taikit.impact.formats.systemd import Unit
from taikit.impact.formats.terraform import Terraform
from taikit.impact.formats.yaml import Yaml
from taikit.impact.kinds import kind_of_file

# The first that fits is taken.
FORMATS = (Kubernetes, Compose, Yaml, Terraform, Unit, HostsFile, SshConfig, Inventory, Nginx, Crontab, Sheet)


def sheet_for(doc: Doc, passage: Passage) -> Sheet:
    if kind_of_file(doc.path, passage.text) != "config":
        return Sheet(doc, passage)
    return next(each for each in FORMATS if each.fits(doc.location, passage.text))(doc, passage)
