"""Each case is a few files. A line that must be an indirect hit ends in «reason», and no other line may be one."""

import ipaddress
import random
import re

import pytest

TWO_STACKS = {
    "a/compose.yml": """services:
  db:
    image: postgres:16 «default-port»
  app:
    depends_on: [db] «service»
    environment:
      DB_HOST: db «service»
      METRICS: http://db:9187
    volumes:
      - db:/data
""",
    "a/app.py": 'db = connect(host="db") «service»\nquery(host=db)\n',
    "a/demo/compose.yml": "services:\n  db:\n    image: mysql\n  app:\n    depends_on: [db]\n",
    "b/compose.yml": "services:\n  db:\n    image: mysql\n  app:\n    environment: {DB_HOST: db}\n",
}
CASES = {
    "an env file": (
        "10.0.0.5",
        {
            "a/.env": "NAS=10.0.0.5\nNASTY=1\n",
            "a/run.sh": 'ping $NAS «variable»\nping "${NAS:-x}" «variable»\necho $NASTY NAS\n# $NAS\n',
            "a/src/a.py": 'NAS = os.environ["NAS"] «variable»\n',
            "a/src/a.js": "process.env.NAS «variable»\nconst { NAS, X } = process.env «variable»\n",
            "a/README.md": "$NAS\n",
            "a/own.sh": "NAS=other\nping $NAS\n",
            "a/deep/.env": "NAS=other\n",
            "a/deep/run.sh": "ping $NAS\n",
            "b/run.sh": "ping $NAS\n",
        },
    ),
    "files that load it": (
        "10.0.0.5",
        {
            "shared/net.env": "NAS=10.0.0.5\n",
            "other/net.env": "NAS=other\n",
            "a/compose.yml": "services:\n  a:\n    env_file:\n      - ../shared/net.env\n    command: ping $$NAS «variable»\n",
            "b/run.sh": '. "$(dirname "$0")/../shared/net.env"\nping $NAS «variable»\n',
            "c/a.service": "[Service]\nEnvironmentFile=-/opt/shared/net.env\nExecStart=/bin/job.sh ${NAS} «variable»\n",
            "d/job.sh": "ping $NAS «variable»\n",
            "e/run.sh": "source /opt/other/net.env\nping $NAS\n",
        },
    ),
    "three hops and no loop": (
        "10.0.0.5",
        {"a.sh": "A=10.0.0.5$C\nB=$A «variable»\nC=$B «variable»\nD=$C «variable»\nE=$D\n"},
    ),
    "a longer name does not spread": ("/srv/data", {".env": "OLD=/srv/data-old\n", "a.sh": "ls $OLD\n"}),
    "anchors": (
        "nas.lan",
        {
            "a.yml": "x: &net\n  host: nas.lan\ny: &other 1\na:\n  <<: *net «variable»\nb: *other\n",
            "b.yml": "b: *net\n",
        },
    ),
    "terraform": (
        "8081",
        {
            "a/variables.tf": 'variable "port" {\n  default = 8081\n}\n',
            "a/main.tf": 'locals {\n  url = "http://x:${var.port}" «variable»\n}\nmodule "m" {\n  source = "../m"\n'
            '  target = local.url «variable»\n}\noutput "x" { value = var.port_two }\n',
            "m/main.tf": "x = var.target «variable»\ny = var.port\n",
        },
    ),
    "helm, whose templates do not parse": (
        "9187",
        {
            "a/Chart.yaml": "name: a\n",
            "a/values.yaml": "metrics:\n  port: 9187\n  path: /m\n",
            "a/templates/x.yaml": "{{- if x }}\na: {{ .Values.metrics.port }} «variable»\nb: {{ .Values.metrics.path }}\n",
            "b/Chart.yaml": "name: b\n",
            "b/templates/x.yaml": "a: {{ .Values.metrics.port }}\n",
        },
    ),
    "ansible": (
        "nas.lan",
        {
            "inventory/group_vars/all.yml": "nas:\n  host: nas.lan\n  user: x\n",
            "roles/a/templates/a.conf.j2": "a {{ nas.host | lower }} «variable»\nb {{ nas.user }}\nnas.host\n",
        },
    ),
    "config maps": (
        "nas.lan",
        {
            "a/map.yaml": "kind: ConfigMap\nmetadata: {name: net}\ndata:\n  NAS: nas.lan\n",
            "b/pod.yaml": "kind: Pod\nmetadata: {name: p}\nenv:\n- name: A\n  valueFrom:\n    configMapKeyRef:\n      name: net\n"
            "      key: NAS «variable»\n- name: B\n  valueFrom:\n    configMapKeyRef: {name: other, key: NAS}\n",
        },
    ),
    "a db in one project says nothing of another": ("5432", TWO_STACKS),
    "a consumer does not spread it": (
        "5432",
        {
            "compose.yml": "services:\n  app:\n    command: psql --port 5432\n    environment: [DB_PORT=5432]\n  web:\n    depends_on: [app]\n"
        },
    ),
    "a shared network": (
        "8096",
        {
            "tv/compose.yml": "services:\n  tv:\n    ports: [8096:8096]\nnetworks:\n  edge:\n    external: true\n",
            "edge/compose.yml": "services:\n  proxy:\n    image: x\n",
            "edge/Caddyfile": "reverse_proxy tv «service»\n",
        },
    ),
    "kubernetes": (
        "8443",
        {
            "shop/api.yaml": "kind: Deployment\nmetadata: {name: till, namespace: shop}\nspec:\n  template:\n    metadata:\n"
            "      labels: {app: till}\n    spec:\n      containers:\n      - ports:\n        - containerPort: 8443\n---\n"
            "kind: Service\nmetadata: {name: api, namespace: shop}\nspec:\n  selector: {app: till}\n",
            "shop/in.yaml": "kind: Ingress\nmetadata: {name: i, namespace: shop}\nspec:\n  backend: {service: {name: api}} «service»\n",
            "blog/in.yaml": "kind: Ingress\nmetadata: {name: i, namespace: blog}\nspec:\n  backend: {service: {name: api}}\n"
            "  url: https://api.shop.svc «service»\n",
        },
    ),
    "systemd and nginx": (
        "8300",
        {
            "etc/api.service": "[Service]\nExecStart=/bin/api --listen :8300\n",
            "etc/client.service": "[Unit]\nRequires=api.service «service»\nDescription=api\n[Service]\nExecStart=curl x:8300\n",
            "etc/late.service": "[Unit]\nRequires=client.service\n",
            "etc/cron.d/a": "0 * * * * root systemctl restart api «service»\n",
            "etc/nginx/up.conf": "upstream books {\n  server 127.0.0.1:8300;\n}\n",
            "etc/nginx/site.conf": "server {\n  proxy_pass http://books/; «service»\n  root /books;\n}\n",
        },
    ),
    "hosts and ssh": (
        "10.0.0.5",
        {
            "etc/hosts": "10.0.0.5 vault\n10.0.0.50 printer\n",
            "ssh/config": "Host offsite\n  HostName vault «service»\nHost tape\n  ProxyJump offsite «service»\n",
            "etc/fstab": "vault:/cold /mnt nfs «service»\nprinter:/a /b nfs\n",
            "bin/a.sh": "rsync -a /etc offsite:/cold «service»\necho vault\n",
        },
    ),
    "a program that a unit may start": (
        "7700",
        {
            "deploy/etc/app.env": "SEARCH=http://x:7700\n",
            "deploy/a.service": "[Service]\nEnvironmentFile=/etc/app.env\n",
            "app/a.py": 'os.getenv("SEARCH") «variable»\n',
            "demo/compose.yml": "services:\n  a:\n    image: x\n",
            "demo/a.py": 'os.getenv("SEARCH")\n',
        },
    ),
    "flux substitutions": (
        "10.0.0.5",
        {
            "vars/map.yaml": "kind: ConfigMap\nmetadata: {name: net}\ndata:\n  NAS: 10.0.0.5\n",
            "flux.yaml": "kind: Kustomization\nmetadata: {name: k}\nsubstituteFrom:\n- name: net\n",
            "apps/a.yaml": "kind: PersistentVolume\nmetadata: {name: v}\nserver: ${NAS} «variable»\n",
        },
    ),
    "a parent built from variables": (
        "/srv/media/tv",
        {
            ".env": "POOL=/srv «mount»\nMEDIA=${POOL}/media\nOTHER=${POOL}/other\n",
            "compose.yml": "services:\n  a:\n    volumes:\n      - ${MEDIA}:/m «mount»\n      - ${OTHER}:/o\n",
        },
    ),
    "an image by other ways": (
        "5432",
        {
            "run.sh": "docker run -d \\\n  -e A=1 \\\n  postgres:15 «default-port»\necho \\\n  postgres\n",
            ".env": "DB_IMAGE=postgres:15 «default-port»\n",
            "compose.yml": "services:\n  db:\n    image: ${DB_IMAGE} «variable»\n  a:\n    depends_on: [db] «service»\n",
            "b/a.yml": "x: &img postgres:15 «default-port»\nimage: *img «variable»\n",
        },
    ),
    "stacks side by side": (
        "5999",
        {
            "a.yml": "services:\n  db:\n    image: x\n    ports: [5999]\n  job:\n    command: x --db-port 5999\n  c:\n    depends_on: [job]\n",
            "a.prod.yml": "services:\n  db:\n    image: y\n  a:\n    depends_on: [db] «service»\n",
            "b.yml": "services:\n  db:\n    image: z\n  a:\n    depends_on: [db]\n",
            "a.sh": "PORT=5999\n",
            "b.sh": "for PORT in 1 2; do\n  echo $PORT\ndone\n",
        },
    ),
    "a whole config map": (
        "10.0.0.5",
        {
            "map.yaml": "kind: ConfigMap\nmetadata: {name: net}\ndata:\n  NAS: 10.0.0.5\n",
            "pod.yaml": "kind: Pod\nmetadata: {name: net}\nenvFrom:\n- configMapRef:\n    name: net «variable»\n",
        },
    ),
    "a relative path": (
        "./data/sub",
        {"compose.yml": "services:\n  a:\n    volumes:\n    - ./data:/d «mount»\n    - ./etc:/e\n"},
    ),
    "a list of ranges": ("4105", {"a.tf": 'ports = [\n  "4100-4110", «range»\n]\nyears = [\n  "4100-4110",\n]\n'}),
    "tabs, though YAML forbids them": (
        "6379",
        {"compose.yml": "services:\n  r:\n\timage: redis «default-port»\n  a:\n\tdepends_on:\n\t  - r «service»\n"},
    ),
    "default ports": (
        "5432",
        {
            "a.yml": "a: postgres://db/app «default-port»\nb: postgresql+psycopg://u@db «default-port»\nc: postgres://db:6543/app\n"
            "d: postgres://db:${PORT}/app\nimage: postgres-exporter\n",
            "run.sh": "docker run -d --name x -v a:/b -e A=1 postgres:16 -c x «default-port»\ndocker run --name postgres x\n",
            "Dockerfile": "FROM docker.io/library/postgres:16 «default-port»\n",
        },
    ),
    "port ranges": (
        "5432",
        {
            "compose.yml": 'services:\n  a:\n    image: x:5000-6000\n    ports:\n      - "5400-5500:5400-5500" «range»\n      - 3000:8080\n      - 5433-5500\n',
            "rules.v4": "-A INPUT --dport 5000:6000 «range»\n-A INPUT --dport 0:65535\n",
            "a.tf": "ingress {\n  from_port = 5000 «range»\n  to_port = 6000\n}\n",
            "a.conf": "Support years 2020-9999\n",
        },
    ),
    "networks": (
        "10.0.0.5",
        {
            "a.conf": "allow 10.0.0.0/24; «range»\nallow 10.0.0.0/8; «range»\nallow 10.0.0.0/30;\nallow 0.0.0.0/0;\n"
            "10.0.0.1/255.255.0.0 «range»\ndhcp-range=10.0.0.2,10.0.0.9 «range»\ndns=10.0.0.2,10.0.0.9\nallow 110.0.0.0/24;\n",
        },
    ),
    "wide networks and spans, whatever address they are written with": (
        "10.200.0.7",
        {
            "a.conf": "address 10.1.2.3/8 «range»\naddress 9.1.1.1/6 «range»\naddress 10.1.2.3/9\n",
            "b.conf": "pool 10.0.0.0 - 10.255.255.255 «range»\npool 9.0.0.0-11.0.0.0 «range»\npool 11.0.0.0-9.0.0.0\n",
            "c.conf": "RANGE 10.199.0.1 10.201.0.1 «range»\nrange 0.0.0.0-255.255.255.255\n",
            "d.conf": "redis://127.0.0.1/1\nredis://me@10.0.0.5/8\nAllowUsers me@10.0.0.0/8 «range»\n",
        },
    ),
    "an IPv6 network": (
        "fd00:1::5",
        {"a.conf": "allow fd00:1::/64; «range»\nallow fc00::/7; «range»\nallow ::/0;\nallow fd00:2::/64;\n"},
    ),
    "mounts": (
        "/srv/data/photos",
        {
            "compose.yml": "services:\n  a:\n    volumes:\n      - /srv/data:/d:ro «mount»\n      - /:/host\n      - /srv/data/films:/f\n"
            "      - /opt:/srv\n      - ${ROOT}/photos:/p «mount»\n      - ${ROOT}/films:/f\n    working_dir: /srv\n",
            ".env": "ROOT=/srv/data «mount»\nUNUSED=/srv\n",
            "pod.yaml": "volumes:\n- hostPath:\n    path: /srv «mount»\nvolumeMounts:\n- mountPath: /srv\n",
            "etc/exports": "/srv/data *(ro) «mount»\n",
            "a.sh": "docker run -v /srv/data/:/d x «mount»\nls /srv\n",
        },
    ),
}


def unmarked(files):
    return {path: re.sub(" «.*»", "", text) for path, text in files.items()}


@pytest.mark.parametrize("name", CASES)
def test_the_marked_lines_and_no_others_are_indirect_hits(kit, ingest, write, name):
    subject, files = CASES[name]
    marked = {
        (path, number, reason)
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        for reason in re.findall("«(.*)»", line)
    }
    ingest(unmarked(files))
    as_on_windows = write(
        {path: text.replace("\n", "\r\n").encode("utf-16") for path, text in unmarked(files).items()}, "w"
    )
    for reply in (
        kit.call("impact", subject=subject),
        kit.call("impact.scan", subjects=[subject], paths=[as_on_windows]),
    ):
        assert {(hit["path"], hit["line"], hit["via"]["reason"]) for hit in reply["data"] if hit["via"]} == marked


def test_an_indirect_hit_names_what_led_to_it_and_direct_omits_it(kit, ingest):
    ingest(unmarked(TWO_STACKS))
    reply = kit.call("impact", subject="5432")
    assert [(hit["line"], hit["match"], hit["within"], hit["via"]) for hit in reply["data"][:2]] == [
        (
            3,
            "indirect",
            "db",
            {"reason": "default-port", "name": "postgres", "source": None, "path": None, "line": None},
        ),
        (
            5,
            "indirect",
            "app",
            {"reason": "service", "name": "db", "source": "infra", "path": "a/compose.yml", "line": 3},
        ),
    ]
    assert reply["meta"]["subjects"][0]["dependents"] == {"service": 2, "file": 1}
    assert kit.call("impact", subject="5432", direct=True)["meta"]["verdict"] == "clear"


def test_a_private_definition_leads_on_without_giving_its_text_away(server, new_key, ingest):
    ingest(
        {".env": "NAS=10.0.0.5 # zebra\nQUARTZ=$NAS\nDB_PASSWORD=10.0.0.9\n", "a.sh": "ping $NAS\necho $DB_PASSWORD\n"}
    )
    viewer = new_key()
    reply = server.post("/api/impact", {"subject": "10.0.0.5"}, viewer)
    assert [(hit["path"], hit["snippet"], hit["via"] and hit["via"]["name"]) for hit in reply.json["data"]] == [
        (".env", None, None),
        (".env", None, None),
        ("a.sh", "ping $NAS", "NAS"),
    ]
    assert not re.search(b"zebra|QUARTZ", reply.body)
    assert server.post("/api/impact", {"subject": "10.0.0.9"}, viewer).json["data"] == []


def test_no_text_breaks_a_rule(kit, write):
    chance = random.Random(1)
    lines = [line for _, files in CASES.values() for text in unmarked(files).values() for line in text.split("\n")]
    names = sorted({path for _, files in CASES.values() for path in files})
    subjects = sorted({subject for subject, _ in CASES.values()})

    def mangled(line):
        at = chance.randrange(len(line) + 1)
        return chance.choice(
            [line, line, line[:at], line[at:], line[:at] + chance.choice("{}[]:\"' -#\\é") + line[at:]]
        )

    for number in range(30):
        starts = ["", "services:\n", "kind: Service\nmetadata:\n", "server {\n", "env:\n"]
        files = {name: chance.choice(starts) + "\n".join(map(mangled, chance.choices(lines, k=25))) for name in names}
        reply = kit.call("impact.scan", subjects=subjects, paths=[write(files, str(number))], limit=10_000)
        places = [(hit["subject"], hit["path"], hit["line"]) for hit in reply["data"]]
        assert len(places) == len(set(places)) > 0


def test_a_removed_subject_is_never_taken_for_a_pattern(kit, write):
    root = write({"a.service": "Environment=X=a(b\n", "a.conf": "server {\n  set $x a(b;\n}\n"})
    hits = kit.call("impact.scan", subjects=["a(b"], paths=[root], removed=True)["data"]
    assert [hit["path"] for hit in hits] == ["a.conf", "a.service"]


def test_the_index_leads_to_every_range_and_mount_that_a_calculation_finds(kit, ingest):
    chance = random.Random(2)

    def address():
        return ipaddress.ip_address(bytes(chance.choices([0, 9, 10, 11, 128, 255], k=4)))

    def path():
        return chance.choice(["", "/", "~", "${HOME}"]) + "".join(f"/{each}" for each in chance.choices(names, k=3))

    names, lines, ranges = ["srv", "Dåta", "a=", "x" * 40], {}, {}
    for _ in range(60):
        low, network = chance.randrange(1, 9000), ipaddress.ip_interface((address(), chance.randint(1, 31)))
        high, (first, last) = low + chance.choice([1, 99, 999, 1000, 5000]), sorted([address(), address()])
        for line, bounds in [
            (f"ports {low}-{high}", (low, high)),
            (f"allow {chance.choice([network, network.with_netmask])};", (network.network[0], network.network[-1])),
            (f"pool {first}{chance.choice(['-', ' - '])}{last}", (first, last)),
            (f"docker run -v {(mounted := path().rsplit('/', chance.randrange(3))[0])}:/in x", mounted),
        ]:
            name = f"{len(lines)}.conf"
            lines[name], ranges[name] = line, bounds
    ingest(lines)

    def holds(bounds, subject):
        if isinstance(bounds, str):
            spelled = [re.sub(r"^\${HOME}", "~", each) for each in (bounds, str(subject))]
            return spelled[1].startswith(f"{spelled[0]}/")
        return type(bounds[0]) is type(subject) and bounds[0] <= subject <= bounds[1]

    subjects = [each for _ in range(25) for each in (chance.randrange(1, 9000), address(), f"{path()}/in.db")]
    found = 0
    for subject in subjects:
        hits = kit.call("impact", subject=str(subject), limit=1000)["data"]
        expected = {name for name, bounds in ranges.items() if holds(bounds, subject)}
        assert {hit["path"] for hit in hits if hit["via"]} <= expected <= {hit["path"] for hit in hits}, subject
        found += len(expected)
    assert found > 500
