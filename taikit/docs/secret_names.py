"""Which names say that a value, or a whole file, is a secret.

Both mistakes cost: a missed name leaks, and a wrong one hides a dependency from callers who cannot match
inside secrets. So `DB_PASSWORD` is a secret name, and `DB_PASSWORD_FILE` and `proxy_pass` are not.
"""

import functools
import re

from taikit.core.regex import regex

# Every secret name holds one of these, in lower case.
STEMS = ("pass", "pw", "secret", "token", "key", "cred", "psk", "salt", "auth", "_pat")

_STRONG_ENDINGS = ("password", "passwd", "passphrase", "secret")
_WEAK_ENDINGS = ("token", "apikey", "secretkey", "privatekey", "accesskey", "authkey", "presharedkey", "masterkey")
_WEAK_WORDS = frozenset(
    "pass pw pwd psk salt credential credentials creds requirepass masterauth rootpw bindpw".split()
)
_KEY_KINDS = frozenset(
    "access account admin api app application auth client consumer crypt deploy encryption hmac jwt license"
    " licence master preshared private root secret security session shared signing ssh".split()
)
_HARMLESS_KEYS = frozenset(
    "cache foreign gpg hash host idempotency lookup object partition primary pub public range routing s3 sort"
    " tag unique".split()
)
_FORWARDERS = frozenset("fastcgi first grpc memcached proxy scgi second uwsgi".split())
_AUTH_KINDS = frozenset("basic http proxy redis neo4j smtp".split())
# A name that ends in one of these says where or how a secret is kept, and its value is not the secret.
_POINTERS = frozenset(
    "addr address age algorithm api arn authentication backend bucket cmd command count dir directory enabled"
    " endpoint engine env expiry field file filename folder format header host hostname id ids image len length"
    " lifetime location manager method mode mount name names namespace path policy port prefix provider ref"
    " region required server service source store timeout ttl type uri url user username var version volume"
    " domain email files hosts href link page paths redirect stdin urls".split()
)
# In TOKEN_GITHUB the last word says whose token it is. These say how tokens behave instead.
_SETTINGS = frozenset(
    "at audience auth budget cache check claim cookie days db delay duration error exp expiration expire expired"
    " expires hours interval issuer kind lifespan limit max min minutes ms param pattern re refresh regex rotation"
    " scope scopes seconds secs size status table time usage validity window".split()
)
_ISSUERS = frozenset("anthropic aws azure bitbucket cloudflare discord gh gitea github gitlab openai slack".split())
# A Secret of this kind is an object in the cluster, and the value is its name.
_SECRET_OBJECT = regex(r"existing[_-]?\w*?secret|image[_-]?pull[_-]?secret", re.IGNORECASE)
_MANY = regex(
    r"(?:pass(?:word|phrase)s|(?:api|access|auth|bearer|secret|private|encryption)[_.-]?(?:key|token)s)$", re.IGNORECASE
)
_VARIANTS = frozenset(
    "b64 base base64 current data default dev hash hex key local new old pem previous prod production raw"
    " stage staging string test value".split()
)
_WORD = r"[A-Z]+(?![a-z])[0-9]*|[A-Za-z][a-z]*[0-9]*(?:j\b|j(?=_))?|[0-9]+"

_BACKUP = regex(r"(~|\.(bak|old|orig|save|backup))$")
_SECRET_FILE = regex(
    r"""
      \.env.* | .*\.env(\..*)? | .*\.(key|pem|p8|p12|pfx|jks|ppk|kdbx|keytab|ovpn|secrets?|credentials)
    | id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$).* | ssh_host_.*_key | .*\.tfstate(\..*)? | .*kubeconfig | g?shadow-?
    | [._]netrc | \.(pgpass|my\.cnf|npmrc|pypirc|s3cfg|git-credentials|dockercfg|vault-token|smbcredentials)
    | \.?htpasswd | \.?vault[._-]?pass.* | \.(ssh|gnupg|aws|kube)
    | (.*[._-])?(secrets?|credentials?)(\.(ya?ml|json|toml|ini|conf|cfg|txt|csv|xml|properties|tfvars))?
""",
    re.VERBOSE | re.DOTALL,
)


@functools.lru_cache(maxsize=16384)
def is_secret_name(name: str) -> bool:
    words = [word.lower() for word in re.findall(_WORD, name)]
    if not words or words[-1] in _POINTERS or _SECRET_OBJECT.search(name):
        return False
    if names_many(name) or _is_qualified(words, name):
        return True
    if any(word.rstrip("0123456789").endswith(_STRONG_ENDINGS) for word in words):
        return True
    while len(words) > 1 and (words[-1].isdigit() or words[-1] in _VARIANTS) and not _ends_in_secret(words, name):
        words.pop()
    return _ends_in_secret(words, name)


@functools.lru_cache(maxsize=16384)
def names_many(name: str) -> bool:
    """Whether each item of a list under this name is a secret. Under `secrets` and `ssh_keys`, items are names."""
    return _MANY.search(name) is not None


def _is_qualified(words: list[str], name: str) -> bool:
    """TOKEN_GITHUB and API_KEY_OPENAI. Code has many a `token_stream`, so lower case needs a known issuer."""
    for at in range(max(1, len(words) - 2), min(len(words), 4)):
        head, tail = words[:at], words[at:]
        if head[-1] in ("token", "apikey") or (head[-1] == "key" and at > 1 and head[-2] in _KEY_KINDS):
            return (name.isupper() or tail[0] in _ISSUERS) and not any(w in _POINTERS or w in _SETTINGS for w in tail)
    return False


def _ends_in_secret(words: list[str], name: str) -> bool:
    last, before = words[-1].rstrip("0123456789"), words[-2] if len(words) > 1 else ""
    if last == "key":
        return before in _KEY_KINDS or (name.isupper() and before != "" and before not in _HARMLESS_KEYS)
    if last == "pat":
        return before in _ISSUERS or (name.isupper() and before != "")
    if last == "auth":
        return before in _AUTH_KINDS or name.startswith("_")
    if last == "pass":
        return before not in _FORWARDERS
    if last.endswith("pass"):
        return name.isupper() or last in _WEAK_WORDS or last in ("dbpass", "rootpass", "storepass", "keypass")
    return last in _WEAK_WORDS or last.endswith(_WEAK_ENDINGS)


def holds_secrets(path: str) -> bool:
    """Whether the name of this file, or of a folder above it, is one that secrets are kept under."""
    folder, _, name = path.rpartition("/")
    return _is_secret_file(name) or _is_secret_folder(folder)


@functools.lru_cache(maxsize=64)
def _is_secret_folder(folder: str) -> bool:
    return any(map(_is_secret_file, folder.split("/")))


@functools.lru_cache(maxsize=16384)
def _is_secret_file(name: str) -> bool:
    # An editor's backup holds what the original did.
    return _SECRET_FILE.fullmatch(_BACKUP.sub("", name.lower())) is not None
