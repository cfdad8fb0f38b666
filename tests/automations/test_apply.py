import pytest

from support.automations import decide
from support.processes import taikit

NIGHTLY = 'when: {cron: "@daily"}\ntask:\n  steps:\n    - {id: a, tool: box_restart, args: {name: café}}\n'
HOURLY = "when: {every: 1h}\ntask: {steps: [{id: a, tool: box_list}]}\n"


def applied(folder, *options):
    ran = taikit("automations", "apply", folder, "--json", *options)
    assert ran.status == 0, ran.out
    return {each["name"]: (each["action"], each["disarmedBy"]) for each in ran.json["data"]["changes"]}


def test_a_folder_is_reconciled_and_a_persons_switch_is_never_undone(kit, box, write):
    folder = write({"nightly.yaml": NIGHTLY, "more/hourly.YML": HOURLY, ".git/x.yaml": "?", "README.md": "?"})
    plan = {"nightly": ("create", None), "hourly": ("create", None)}
    assert (applied(folder, "--dry-run"), kit.call("automations.list")["data"]) == (plan, [])
    assert applied(folder) == plan
    decide(kit, kit.call("inbox")["data"][0]["approval"]["grantSetId"])
    assert applied(folder) == {"nightly": ("keep", None), "hourly": ("keep", None)}
    assert (len(kit.call("grants.list")["data"]), kit.call("inbox")["data"]) == (1, [])
    kit.call("automations.disable", id="nightly")
    write({"nightly.yaml": NIGHTLY.replace("café", "db")})
    (folder / "more/hourly.YML").unlink()
    assert applied(folder) == {"nightly": ("update", "user"), "hourly": ("disarm", "apply")}
    assert kit.call("grants.list")["data"] == []
    write({"hourly.yaml": HOURLY})
    (folder / "nightly.yaml").unlink()
    assert applied(folder) == {"hourly": ("arm", None)}
    write({"nightly.yaml": NIGHTLY + "armed: true\n"})
    assert applied(folder)["nightly"] == ("update", "user")


def test_one_folder_leaves_the_others_alone(kit, box, write):
    applied(write({"hourly.yaml": HOURLY}, "one"))
    assert applied(write({"other.yaml": HOURLY}, "two")) == {"other": ("create", None)}


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (HOURLY.replace("box_list", "nothing"), "z.yaml: task.steps.0.tool"),
        (HOURLY + "armd: false\n", "z.yaml: armd"),
        ("name: hourly\n" + HOURLY, "z.yaml: name"),
        ("when: [", "z.yaml"),
        ("just words", "z.yaml must hold an automation"),
    ],
)
def test_one_bad_file_is_named_and_nothing_changes(kit, box, write, content, told):
    ran = taikit("automations", "apply", write({"hourly.yaml": HOURLY, "z.yaml": content}))
    assert (ran.status, told in ran.err, kit.call("automations.list")["data"]) == (2, True, []), ran.err


def test_a_folder_that_is_missing_disarms_nothing(kit, box, write):
    folder = write({"hourly.yaml": HOURLY})
    applied(folder)
    folder.rename(folder.with_name("moved"))
    assert taikit("automations", "apply", folder).status == 2
    assert kit.call("automations.show", id="hourly")["data"]["armed"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_another_way_is_the_same_automation(box, write, encoding):
    applied(write({"nightly.yaml": NIGHTLY}))
    resaved = ("\n" + NIGHTLY + "\n").replace("\n", "\r\n").encode(encoding)
    assert applied(write({"nightly.yaml": resaved})) == {"nightly": ("keep", None)}
