"""Each row of docs/routes.md names an operation, and a real server takes that method and path to it."""

import re
from typing import NamedTuple

import pytest

from support.processes import REPOSITORY, wait_until
from taikit.table import table


class Row(NamedTuple):
    method: str
    original: str
    path: str
    operation: str
    development: str

    @property
    def address(self):
        return re.sub(r"\{\w+\}", "1", self.path)


PAGE = (REPOSITORY / "docs/routes.md").read_text()
ROW = r"^\| ([A-Z]+) \| `?(.+?)`? \| `(\S+)` \| `(\S+)`( \(development\))? \|$"
APIS = {
    part.partition("\n")[0]: [Row(*cells) for cells in re.findall(ROW, part, re.MULTILINE)]
    for part in PAGE.split("\n## ")[1:]
}
ROWS = [row for rows in APIS.values() for row in rows]


@pytest.mark.databases
def test_no_row_is_lost_or_passed_over():
    assert [len(rows) for rows in APIS.values()] == [32, 16, 85]
    assert len(re.findall(r"^\| (?!Method |Any )", PAGE, re.MULTILINE)) == len(set(ROWS)) == len(ROWS)


@pytest.mark.databases
def test_each_path_follows_from_its_original_as_the_page_says():
    moves = {
        "The operator API": lambda path: path,
        "The memory API": lambda path: path if path in ("/health", "/llms.txt", "/openapi.json") else f"/api{path}",
        "The agent API": lambda path: path.replace("/api/vendo", "/api"),
    }
    for api, rows in APIS.items():
        for row in (row for row in rows if row.original.startswith("/")):
            assert re.sub(r":\w+|\{\w+\}", "1", moves[api](row.original)) == row.address


@pytest.mark.databases
def test_each_row_is_in_the_table_of_operations():
    for row in ROWS:
        operation, _ = table().find(row.method, row.address, development=True)
        assert (operation.name, table().entry(operation.name).development) == (row.operation, bool(row.development))


@pytest.mark.databases("sqlite")
def test_a_server_takes_each_row_to_its_operation(serve, admin):
    server = serve("--dev", TAIKIT_MCP_FEDERATION_SECRET="a-secret-that-is-long-enough-to-sign-with")
    for row in ROWS:
        before = len(server.log)
        reply = server.request(row.method, row.address, None if row.method in ("GET", "DELETE") else {}, admin)
        assert reply.status != 500, row
        assert b"no route has that path" not in reply.body, row
        assert (reply.status == 405) == (row.operation in ("mcp.listen", "mcp.end")), row
        # The access log names the template of the route that answered.
        template = table().entry(row.operation).route.pattern.replace(":path}", "}")
        line = f" {row.method} {template} {reply.status} "
        wait_until(lambda: line in server.log[before:].replace(":path}", "}"))  # noqa: B023
    for method, path in (("GET", "/api/orgs"), ("POST", "/api/orgs/1/members")):
        assert server.request(method, path).json["code"] == "cloud-required"
