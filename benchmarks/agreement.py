"""Check that `impact` gives the same lines as a brute-force scan, for 200 subjects sampled from a folder.

python benchmarks/agreement.py FOLDER
"""

import re
import sys
import tempfile
from pathlib import Path

from subjects import sample, texts

import taikit

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from support.oracle import lines_with_hits


def main(folder: Path) -> int:
    files = [(path, text.replace("\r\n", "\n"), text.lower()) for path, text in texts(folder)]
    total = differing = 0
    with tempfile.TemporaryDirectory() as home, taikit.open(home) as kit:
        kit.call("docs.ingest", paths=[folder])
        for subject in sample(folder, 200, seed=1):
            # No spelling of a subject changes its plain letters and digits, so a file without them has no hit.
            pieces = re.findall("[a-z0-9]+", subject.lower())
            expected = {
                (path, line)
                for path, text, lower in files
                if all(piece in lower for piece in pieces)
                for line in lines_with_hits(subject, text)
            }
            hits = kit.send_for_all("impact", {"subject": subject, "direct": True})["data"]
            found = {(hit["path"], hit["line"]) for hit in hits if hit["line"]}
            total += len(expected)
            if found != expected:
                differing += 1
                print(f"{subject}: missed {sorted(expected - found)[:3]}, extra {sorted(found - expected)[:3]}")
    print(f"200 subjects, {total:,} lines: {differing} subjects differ")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
