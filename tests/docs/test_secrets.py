import random

import pytest

from taikit.docs.passage import MASK, Passage


def masked(text, path="file"):
    return "\n".join(Passage(text, path).masked_lines()).replace(MASK, "*")


# Each secret stands between « and ».
@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".env", "DB_PASSWORD=«hunter2»\nPORT=5432"),
        (".env", "DB_PASSWORD=«correct horse battery» # note"),
        (".env", "export API_TOKEN='«a b#c»'"),
        (".env", 'SECRET_KEY_BASE="«a\\"b»"'),
        (".env", "APP_KEY=«base64:abc/d+e=»\nAWS_SECRET_ACCESS_KEY = «/x(y)»"),
        (".env", 'PRIVATE_KEY="«one»\n«two»"\nPORT=1'),
        (".env", "DB_PASS=«$2y$10$abc»\nMYSQL_PWD=«a;b&c»\nADMIN_PW=«5432»"),
        ("compose.yml", "  POSTGRES_PASSWORD: «two words» # why\n  PORT: 5432"),
        ("compose.yml", '  - DB_PASSWORD=«hunter2»\n  - "JWT_SECRET=«a b»"\n  - X_TOKEN=«a b c»'),
        ("compose.yml", "  PASSWORD: ${DB_PASSWORD:-«hunter2»}\n  url: x${API_TOKEN:-«abc»}"),
        ("compose.yml", "  env: {password: «hunter2», port: 5432}"),
        ("compose.yml", "  command: redis-server --requirepass «hunter2» --port 6379"),
        ("a.yml", "clientSecret: |\n  «one»\n\n  «two»\nport: 5432"),
        ("a.yml", "password:\n  «hunter2»\nport: 5432"),
        ("a.yml", "- name: DB_PASSWORD\n  value: «hunter2»\n- name: PORT\n  value: 5432"),
        ("a.yml", "kind: Secret\ndata:\n  a: «YQ==»\n  b: |\n    «Yg==»\ntype: x\n---\nkind: ConfigMap\ndata:\n  a: b"),
        ("a.json", '{"host": "db", "password": "«hunter2»", "apiKey":"«abc»", "port": 5432}'),
        ("a.json", '{"body": "{\\"password\\": \\"«hunter2»\\"}"}'),
        ("a.sh", "PGPASSWORD=«hunter2» psql -h db -p 5432"),
        ("a.sh", "docker run -e DB_PASSWORD=«hunter2» -p 5432:5432 --token=«abc» x"),
        ("a.sh", "mysql -h db -u app -p«hunter2» -P 3306; sshpass -p '«abc»' ssh nas"),
        ("a.sh", 'curl -H "Authorization: Bearer «abc.def»" -u app:«hunter2» "https://a.lan/?token=«abc»&port=1"'),
        ("a.service", 'Environment="DB_PASSWORD=«a b»" PORT=5432\nEnvironment=API_TOKEN=«abc»'),
        ("a.txt", "postgres://app:«hunter2»@db:5432/x redis://:«p@ss»@cache amqp://a:«b/c»@mq"),
        ("a.txt", "https://«ghp_0123456789abcdefghijkl»@git.lan/x app:«hunter2»@tcp(db:3306)/x"),
        ("a.txt", "Server=db;Password=«hunter2»;Port=5432"),
        ("a.txt", "a\n-----BEGIN RSA PRIVATE KEY-----\n«MIIE-x»\n«abc=»\n-----END RSA PRIVATE KEY-----\nport 5432"),
        ("a.txt", "-----BEGIN OPENSSH PRIVATE KEY-----\n«cut»\n«short»"),
        ("a.md", "The password: «hunter2» opens port 5432."),
        ("wg0.conf", "PrivateKey = «abc/def=»\nPublicKey = ghi=\nPresharedKey=«jkl=»"),
        ("redis.conf", "requirepass «hunter2»\nport 6379"),
        ("a.properties", "spring.datasource.password=«hunter2»"),
        ("Dockerfile", "ENV DB_PASSWORD «hunter2»\nARG NPM_TOKEN=«abc»"),
        ("a.xml", '<password>«hunter2»</password><a token="«abc»"/><add key="DbPassword" value="«x»"/>'),
        ("a.py", 'password = "«hunter2»"\nos.getenv("DB_PASSWORD", "«abc»")\nconnect(host="db", password="«x»")'),
        ("a.php", "define('DB_PASSWORD', '«hunter2»');\n'secret' => '«abc»',"),
        ("a.sql", "CREATE USER app WITH PASSWORD '«hunter2»'; CREATE USER b IDENTIFIED BY '«abc»';"),
        ("a.tf", 'variable "db_password" {\n  type = string\n  default = "«hunter2»"\n}'),
        (".pgpass", "db:5432:app:app:«hunter2»"),
        (".netrc", "machine nas.lan login app password «hunter2»"),
        ("secrets/db", "«hunter2»\n"),
        ("a.sh", "PGPASSWORD=«hunter2» pg_dump billing"),
        ("a.md", "PGPASSWORD=«hunter2» pg_dump billing\n- PGPASSWORD=«a» pg_dump billing"),
        ("a.yml", "environment:\n  - POSTGRES_PASSWORD=«correct horse battery.x»"),
        ("a.yml", "script:\n  - PGPASSWORD=«hunter2» pg_dump billing"),
        (".env", "AWS_SECRET_ACCESS_KEY=«/k9Xq2Lm/Zp0aB7cD3eF»\nTOKEN=«ab/cd»"),
        ("a.sh", 'grep "-----BEGIN RSA PRIVATE KEY-----" /srv/a\nssh nas1\nTOKEN=«a»'),
        ("a.txt", "-----BEGIN RSA PRIVATE KEY-----\n«abc»\n«def=»\nssh to nas1"),
        ("a.json", '"-----BEGIN PRIVATE KEY-----«\\n' + "aB3/" * 16 + '»", "host": "nas1"'),
        ("fstab", "//nas/a /mnt cifs user=a,password=«abc»,ro,x-systemd.requires=foo.service 0 0"),
        ("fstab", "//nas/a /mnt cifs password=«abc»,ro 0 0"),
        ("a.txt", "smtp://me@example.com:«hunter2»@smtp.example.com:587 pg://a:«b»@db:5432?user=a@b.c"),
        ("a.sh", "PASSWORD=«a,b=c;d=e» psql pg://app:«a@b?c@»@db pg://app:«a/b»@db"),
        ("a.ts", 'const token: string = "«hunter2»";\nlet password: string | null = "«a»";'),
        ("a.go", 'var password string = "«x»"'),
        ("a.json", '"Server=db;Password=«a b»;Port=1" "Server=db;Pwd=«a b»" "Password=«a b»;Server=db"'),
        ("a.py", 'SECRET_KEY = (\n    "«one»"  # why\n    "«two»"\n)\nHOST = "db"'),
        (".env", "TOKEN_GITHUB=«a»\nAPI_KEY_OPENAI=«b»\nGITHUB_PAT=«c»\nAPI_KEYS=«d,e»"),
        ("a.yml", "passwords:\n  - «a b»\n  # old\n  - '«c»'\nhosts:\n  - db"),
        ("a.yml", 'api_keys: [«a», "«b»"]\nhosts: [db]'),
        ("a.json", '{"passwords": [\n  "«a»",\n  "«b»"\n], "host": "db"}'),
        ("a.yml", 'args:\n  - --password\n  - «x»\n  - "--token"\n  - "«y»"\n  - --secret\n  - --host\n  - db'),
        ("a.yml", "- value: «x»\n  name: DB_PASSWORD\n- value: db\n  name: HOST\n- name: TOKEN"),
        ("a.yml", "env:\n  - value: «x»\n    # why\n    name: TOKEN\n  - {value: «y», name: TOKEN}"),
        ("a.yml", "- name: DB_PASSWORD # a\n  # b\n  value: «x»"),
        ("a.xml", "<password><![CDATA[«x<y»]]></password>\n<Password>\n  «x»\n</Password>"),
        ("a.xml", '<property name="password">«x»</property><property name="host">db</property>'),
        ("nginx.conf", "proxy_set_header X-Api-Key «x»;\nproxy_set_header X-Token $http_token;"),
        ("a.sh", "docker login -u me -p «x» registry.lan; docker run -p 80:80 app --secret «y»"),
        ("haproxy.cfg", "stats auth admin:«x»"),
        ("a.md", "**Password:** «x»\n- **Token**: `«y»` for nas1"),
        ("a.sh", """echo "a" password="«;b»"; echo don't token='«;c»'"""),
        ("a.sh", "token=$(a)token={{a}}token=«x»"),
        ("a.txt", "İ数 token=«é数» 5432"),
    ],
)
def test_a_secret_is_masked_and_nothing_else(path, text):
    parts = text.replace("»", "«").split("«")
    assert masked("".join(parts), path) == "*".join(parts[::2])


@pytest.mark.parametrize(
    "text",
    [
        "proxy_pass http://10.0.0.5:8080;\nfastcgi_pass unix:/run/php.sock;\nProxyPass / http://db:80/",
        "DB_PASSWORD_FILE=/run/secrets/db\nTOKEN_URL=https://auth.lan\nSECRET_NAME=db\nPWD=/srv/data",
        "password: ${DB_PASSWORD}\ntoken: '{{ vault_token }}'\nsecret: $SECRET\nPASSWORD=${X:?set it}",
        "secretKeyRef:\n  name: db\n  key: host\nsecret:\n  secretName: tls\nsecrets:\n  - db",
        "ssl_certificate_key /etc/ssl/a.key;\nprivate_key: ~/.ssh/id\nPasswordAuthentication no",
        'password = var.db_password\ntoken = os.environ["TOKEN"]\nsecret = fetch("vault.lan")',
        "http://db:5432/a@b http://token:8080/ git@git.lan:a/b image: secret:1.2",
        "max_tokens: 5432\nbypass: nas.lan\nkey: db\nPUBLIC_KEY=abc\nkeyboard=us",
        "psql --no-password ordersdb\ndocker login --password-stdin registry.lan",
        'printf "Password: "; ssh nas1 "uptime"',
        'read -p "Password:" p; psql -h db -U "app"',
        'grep "password=" /srv/x >> "out"',
        "existingSecret: pg-auth\nPASSWORD_RESET_LINK: https://portal.lan/reset",
        "SSH_KEY: /backup/keys/id_nas\nTLS_KEY: certs/a.key\ncredentials: /nas/x\nPWD=/backup/x",
        'grep -e "-----BEGIN PRIVATE KEY-----" a\nssh nas1\ngrep -e "-----END PRIVATE KEY-----" a',
        'token = requests.post("http://vault/token").json()["t"]  # get',
        "docker run --secret NAME app\npodman run -d --name a \\\n  --secret=NAME app",
        "http://h:8080?mail=a@b.c ssh://git@git.lan:team/repo@v1",
        "TOKEN_EXPIRE_MINUTES=30\nTOKEN_ISSUER=auth.lan\ntoken_stream: kafka\nssh_keys:\n  - laptop",
        "- value: db\n  name: HOST\n- valueFrom: x\n  name: TOKEN",
        '<input name="password">on nas1</form> <password> of nas1</p>',
        'repo_password=(\n"repo_username", "repo_url")\n"strongPasswords": true,',
        "Password rules are kept on nas.lan for now.",
        "-----BEGIN CERTIFICATE-----\nabc\n-----END CERTIFICATE-----",
    ],
)
def test_what_only_points_at_a_secret_stays_searchable(text):
    assert masked(text) == text


def test_masking_any_text_keeps_its_lines():
    chance = random.Random(1)
    pieces = [
        "password",
        "TOKEN",
        "=",
        ": ",
        ":",
        "\n",
        "  ",
        '"',
        "'",
        "${",
        "}",
        "|",
        "://",
        "@",
        "a",
        "é",
        "\\",
        "- ",
        ",",
    ]
    for _ in range(3000):
        passage = Passage("".join(chance.choices(pieces, k=chance.randrange(20))), chance.choice(["a", ".env"]))
        assert len(passage.masked_lines()) == len(passage.lines)
        for index, spans in passage.secrets.items():
            edges = [edge for span in spans for edge in span]
            assert edges == sorted(edges)
            assert 0 <= edges[0] < edges[-1] <= len(passage.lines[index])


def test_secrets_are_masked_in_every_lane_even_for_the_operator(kit, ingest):
    text = "# password: hunter2\nurl: postgres://app:hunter2@db:5432/x"
    ingest({".env": text, "a.md": text})
    replies = [kit.call("impact", subject="5432"), kit.call("docs.list"), kit.call("docs.get", id="infra/.env")]
    assert replies[0]["data"][0]["snippet"] == f"url: postgres://app:{MASK}@db:5432/x"
    assert "hunter2" not in repr(replies)


def test_only_a_holder_of_private_can_match_inside_a_secret(server, new_key, ingest):
    ingest({"a.yml": "password: zebra-quartz\n"})
    viewer, holder = new_key(), new_key(lanes=["private"])

    def ask(key, subject):
        return server.post("/api/impact", {"subject": subject}, key).json

    for guess in ("zebra-quartz", "zebra", "zebr", "password: z", "d: zebra"):
        assert repr(ask(viewer, guess)).replace(guess, "wrong-guess") == repr(ask(viewer, "wrong-guess"))
    [hit] = ask(holder, "zebra")["data"]
    assert hit["snippet"][slice(*hit["highlight"])] == MASK
