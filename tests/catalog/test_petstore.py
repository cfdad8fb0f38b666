import json

import pytest

from support.processes import REPOSITORY, taikit
from support.upstream import Upstream

PETSTORE = REPOSITORY.parent / "shared/data/petstore-openapi.yaml"
PET = {"name": "Rex", "photoUrls": [], "id": 2**53 + 1}
USER = {"username": "a/b"}

CALLS = {
    "updatePet": ({"body": PET}, "PUT /pet"),
    "addPet": ({"body": PET}, "POST /pet"),
    "findPetsByStatus": ({"status": "sold"}, "GET /pet/findByStatus?status=sold"),
    "findPetsByTags": ({"tags": ["a b", "c"]}, "GET /pet/findByTags?tags=a%20b&tags=c"),
    "getPetById": ({"petId": 7}, "GET /pet/7"),
    "updatePetWithForm": ({"petId": 7, "name": "Rex"}, "POST /pet/7?name=Rex"),
    "deletePet": ({"petId": 7}, "DELETE /pet/7"),
    "uploadFile": ({"petId": 7, "body": "AP8="}, "POST /pet/7/uploadImage"),
    "getInventory": ({}, "GET /store/inventory"),
    "placeOrder": ({"body": {"petId": 7}}, "POST /store/order"),
    "getOrderById": ({"orderId": 1}, "GET /store/order/1"),
    "deleteOrder": ({"orderId": 1}, "DELETE /store/order/1"),
    "createUser": ({"body": USER}, "POST /user"),
    "createUsersWithListInput": ({"body": [USER]}, "POST /user/createWithList"),
    "loginUser": (USER, "GET /user/login?username=a%2Fb"),
    "logoutUser": ({}, "GET /user/logout"),
    "getUserByName": (USER, "GET /user/a%2Fb"),
    "updateUser": (USER | {"body": USER}, "PUT /user/a%2Fb"),
    "deleteUser": (USER, "DELETE /user/a%2Fb"),
}


@pytest.mark.skipif(not PETSTORE.exists(), reason="the Petstore sample is not beside this checkout")
def test_the_petstore_imports_whole_and_each_of_its_tools_is_called(kit):
    with Upstream() as store:
        imported = taikit("tools", "import", PETSTORE, "--name", "pet", "--base-url", store.url)
        assert sorted(imported.lines) == sorted(f"added\tpet_{name}" for name in CALLS)
        for name, (args, request) in CALLS.items():
            outcome = kit.call("tools.call", name=f"pet_{name}", args=args, yes=True)["data"]
            assert outcome == {"status": "ok", "output": {"did": request}}
        bodies = dict(zip(CALLS, (seen.body for seen in store.calls), strict=True))
    assert (json.loads(bodies["addPet"]), bodies["uploadFile"]) == (PET, b"\x00\xff")
