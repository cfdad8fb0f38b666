"""Score `recall` on the Cranfield collection, through the product.

    python benchmarks/retrieval.py FOLDER [--hybrid] [--facts]

FOLDER holds cran.all.1400.xml, cran.qry.xml and cranqrel.trec.txt. TAIKIT_DATABASE_URL may name an empty database.
"""

import argparse
import math
import os
import random
import re
import statistics
import string
import sys
import tempfile
from pathlib import Path

import taikit

TARGETS = {"lexical": 0.39, "hybrid": 0.42}


def ndcg(ranked: list[int], relevant: set[int]) -> float:
    gains = [1 / math.log2(place + 2) for place in range(10)]
    return sum(gain for gain, each in zip(gains, ranked, strict=False) if each in relevant) / sum(
        gains[: len(relevant)]
    )


def nonsense(chance: random.Random) -> str:
    return " ".join(
        "".join(chance.choices(string.ascii_lowercase, k=chance.randint(5, 9))) for _ in range(chance.randint(1, 3))
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hybrid", action="store_true", help="with the local embedder too")
    parser.add_argument("--facts", action="store_true", help="store the abstracts as facts, not as files")
    arguments = parser.parse_args()
    found = re.findall(
        r"<docno>(\d+)</docno>.*?<text>(.*?)</text>", (arguments.folder / "cran.all.1400.xml").read_text(), re.S
    )
    queries = re.findall(r"<title>(.*?)</title>", (arguments.folder / "cran.qry.xml").read_text(), re.S)
    relevant: dict[int, set[int]] = {}
    for line in (arguments.folder / "cranqrel.trec.txt").read_text().splitlines():
        query, _, doc, grade = map(int, line.split())
        relevant.setdefault(query, set()).update([doc] if grade > 0 else [])
    os.environ["TAIKIT_EMBED_PROVIDER"], missed = "none", False
    with tempfile.TemporaryDirectory() as folder:
        with taikit.open(f"{folder}/home") as kit:
            if arguments.facts:
                numbers = {
                    kit.call("facts.add", fact=text)["data"]["typedId"]: int(at) for at, text in found if text.strip()
                }
            else:
                os.mkdir(f"{folder}/docs")
                for number, text in found:
                    Path(f"{folder}/docs/d{number}.txt").write_text(text)
                kit.call("docs.ingest", paths=[f"{folder}/docs"])
                numbers = {at["typedId"]: int(at["path"][1:-4]) for at in kit.send_for_all("docs.list", {})["data"]}
        for way in ("lexical", "hybrid") if arguments.hybrid else ("lexical",):
            os.environ["TAIKIT_EMBED_PROVIDER"] = "local" if way == "hybrid" else "none"
            with taikit.open(f"{folder}/home") as kit:
                if way == "hybrid":
                    kit.call("embed")
                answers = (
                    [numbers[card["typedId"]] for card in kit.call("recall", query=each)["data"]] for each in queries
                )
                score = statistics.mean(ndcg(ranked, relevant[number]) for number, ranked in enumerate(answers, 1))
                chance = random.Random(1)
                fooled = sum(bool(kit.call("recall", query=nonsense(chance))["data"]) for _ in range(200))
            print(
                f"{way}: nDCG@10 {score:.3f} (target {TARGETS[way]}); {fooled} of 200 nonsense queries found something"
            )
            missed |= score < TARGETS[way]
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
