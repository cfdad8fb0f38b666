import pytest

from support.processes import taikit
from taikit.core.errors import Forbidden, Invalid


def rendered(kit, text, **kwargs):
    kit.call("resources.set", id="page", text=text)
    return kit.call("resources.get", id="page", kwargs=kwargs)["data"]["text"]


def test_a_resource_is_rendered_once_with_its_kwargs(kit):
    assert rendered(kit, "{% for x in xs %}<{{ x }}>{% endfor %}", xs=["é", "{{ 7 * 7 }}"]) == "<é><{{ 7 * 7 }}>"
    assert taikit("resources", "get", "page", "--kwargs", '{"xs": [1]}').lines == ["<1>"]


@pytest.mark.parametrize(
    ("message", "sent"),
    [
        ("{{ a }}", "{{ a }}"),
        ({"content": "{{ a }}!", "kwargs": {"a": 1}}, "1!"),
        ({"id": "page", "kwargs": {"a": 1}}, "a is 1"),
    ],
)
def test_a_plain_string_is_never_a_template(kit, message, sent):
    kit.call("resources.set", id="page", text="a is {{ a }}")
    assert kit.call("notify", message=message)["data"]["message"] == sent


@pytest.mark.parametrize(
    "text",
    [
        "{{ missing }}",
        "{% if %}",
        "{{ ''.__class__.__mro__ }}",
        "{{ cycler.__init__.__globals__ }}",
        "{% include '/etc/passwd' %}",
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ 'x' * 10 ** 10 }}",
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
    ],
)
@pytest.mark.databases("sqlite")
def test_a_template_that_escapes_or_runs_on_is_refused_and_the_next_works(kit, text):
    with pytest.raises(Invalid, match="cannot be rendered"):
        rendered(kit, text)
    assert rendered(kit, "{{ 1 + 1 }}") == "2"


def test_only_its_owner_changes_it_and_impact_reads_it(kit, agent):
    kit.call("resources.set", id="page", text="Restart db.lan")
    for verb, more in {"set": {"text": "mine"}, "delete": {}}.items():
        with pytest.raises(Forbidden):
            agent.call(f"resources.{verb}", id="page", **more)
    assert [hit["typedId"] for hit in agent.call("impact", subject="db.lan")["data"]] == ["resource:page"]
