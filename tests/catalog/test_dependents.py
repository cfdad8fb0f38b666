import pytest

import taikit as library


def refusal(kit, name, /, **fields):
    with pytest.raises(library.TaikitError) as caught:
        kit.call(name, **fields)
    return caught.value


@pytest.mark.parametrize("test", ['startswith("box_re")', 'endswith("move")', r'test("^\\w+_(remove|stop)$")'])
def test_a_condition_on_part_of_a_name_is_a_dependent(kit, box, test):
    kit.call("rules.add", action="block", condition=f"$tool | {test}")
    assert [each["rules"] for each in kit.call("tools.impact", tools=["box_remove", "box_list"])["data"]] == [1, 0]
    assert kit.call("impact", subject="box_remove")["meta"]["verdict"] == "dependents"
    assert refusal(kit, "tools.remove", name="box").status == 409


def test_a_rule_names_a_principal_by_its_id_and_then_relies_on_it(kit):
    principal = kit.call("principals.create", name="bot", kind="service")["data"]["id"]
    assert refusal(kit, "rules.add", action="block", condition='$principal == "bot"').status == 422
    kit.call("rules.add", action="block", condition=f'$principal == "{principal}"')
    assert refusal(kit, "principals.delete", id="bot").status == 409


def test_a_rule_relies_on_the_shared_connection(kit, upstream):
    kit.call("tools.import", source=f"{upstream.url}/openapi.json", apiKey="a-long-secret")
    kit.call("rules.add", action="allow", tools=["box_restart"])
    assert refusal(kit, "connections.delete", id=kit.call("connections.list")["data"][0]["id"]).status == 409


def test_a_removed_tool_comes_back_with_an_import_and_not_with_a_reload(kit, box):
    kit.call("tools.remove", name="box_list")
    assert kit.call("tools.reload")["data"]["changes"] == []
    [change] = kit.call("tools.import", source=f"{box.url}/openapi.json")["data"]["changes"]
    assert (change["tool"], change["change"]) == ("box_list", "added")


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize("naming", [{}, {"name": "box"}])
def test_a_source_that_is_imported_again_keeps_its_limits(kit, upstream, naming):
    for limits in ({"timeout": 300, "maxBytes": 5000}, {"maxBytes": 6000}, {}):
        kit.call("tools.import", source=f"{upstream.url}/openapi.json", **naming, **limits)
    assert [(each["timeout"], each["maxBytes"]) for each in kit.call("tools.sources")["data"]] == [(300, 6000)]


def test_a_command_that_is_added_again_still_has_to_be_confirmed(kit):
    kit.call("tools.add", name="z", command=["true"], confirmEach=True)
    kit.call("tools.add", name="z", command=["false"])
    assert kit.call("tools.show", name="z")["data"]["confirmEach"] is True
