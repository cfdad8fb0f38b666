import base64

import pytest

import taikit as library


@pytest.mark.parametrize("media_type", ["application/json", "application/octet-stream"])
@pytest.mark.parametrize(("auth", "key"), [("bearer", "a-long-secret"), ("basic", "user:a-long-secret")])
def test_a_source_that_repeats_its_credential_is_masked(kit, upstream, media_type, auth, key):
    upstream.document["paths"]["/containers"]["get"]["summary"] = "Use a-long-secret"
    upstream.answer = lambda seen: (200, "wrong: a-long-secret", {"Content-Type": media_type})
    kit.call("tools.import", source=f"{upstream.url}/openapi.json", apiKey=key, auth=auth)
    output = kit.call("tools.call", name="box_list")["data"]["output"]
    assert (base64.b64decode(output["base64"]).decode()[1:-1] if "base64" in output else output) == "wrong: ********"
    assert kit.call("tools.show", name="box_list")["data"]["description"] == "Use ********"


def test_an_address_with_a_credential_in_its_query_is_not_stored(kit, upstream):
    with pytest.raises(library.TaikitError, match="--auth query:api_key"):
        kit.call("tools.import", source=f"{upstream.url}/openapi.json?v=1&api_key=a-long-secret")
    assert kit.call("tools.import", source=f"{upstream.url}/openapi.json?v=1")["data"]["tools"] == 4
