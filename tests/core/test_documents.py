import pytest

from taikit.core.documents import deeper_than, parse_document
from taikit.core.errors import Invalid

pytestmark = pytest.mark.databases()


def test_yaml_means_what_json_would():
    text = "on: no\n200: 2027-01-04\ntrue: 22:22\nshared: &a [1]\nagain: *a\n"
    assert parse_document(text, "f") == {"on": "no", "200": "2027-01-04", "true": "22:22", "shared": [1], "again": [1]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("password: 'hunter2\nb: [", r"^f is not valid JSON or YAML \(line 2, column 5\)$"),
        ("a: !!python/object:os.system x", "not valid"),
        ("[" * 100_000, "nested too deeply"),
        ("a: &a [*a]", "levels"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)), "values"),
    ],
    ids=["syntax", "tag", "deep", "loop", "multiplying"],
)
def test_a_bad_document_is_refused_without_being_quoted(text, message):
    with pytest.raises(Invalid, match=message):
        parse_document(text, "f")


def test_depth_counts_containers():
    assert [deeper_than({"a": [[1]], "b": "[[[["}, limit) for limit in (2, 3)] == [True, False]


@pytest.mark.parametrize(("text", "told"), [("a:\n\tb: 1\n", "not tabs"), ("a: 1\nb:\xa02\nc: 3\n", "no-break space")])
def test_a_cause_that_cannot_be_seen_is_named(text, told):
    with pytest.raises(Invalid, match=told):
        parse_document(text, "it")
