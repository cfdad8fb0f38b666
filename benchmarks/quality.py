"""Score `impact`, and `rg -inF` beside it, on the model-labelled questions under questions/.

    python benchmarks/quality.py [--explain] [SET...]

Each question lists the lines that depend on its subject, and those that may fairly be reported too.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import taikit

QUESTIONS = Path(__file__).resolve().parent / "questions"
LEAST_FOUND, LEAST_RIGHT = 0.95, 0.85


def ripgrep(subject: str, project: Path) -> set[str]:
    command = ["rg", "-inF", "--no-ignore", "--hidden", "--", subject, "."]
    lines = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False).stdout.splitlines()
    return {":".join(line.removeprefix("./").split(":")[:2]) for line in lines}


def score(folder: Path, explain: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as home, taikit.open(home) as kit:
        for project in filter(Path.is_dir, folder.iterdir()):
            kit.call("docs.ingest", paths=[project], project=project.name)
        for question in json.loads((folder / "questions.json").read_text()):
            subject, project = question["subject"], question["project"]
            hits = kit.call("impact", subject=subject, project=project, limit=10_000)["data"]
            ours = {f"{hit['path']}:{hit['line']}": hit for hit in hits}
            indirect = {place for place, hit in ours.items() if hit["via"]}
            true = set(question["dependents"])
            fair, theirs = true | set(question["acceptable"]), ripgrep(subject, folder / project)
            counts.update(questions=1, true=len(true), found=len(true & ours.keys()), rg_found=len(true & theirs))
            counts.update(indirect=len(indirect), right=len(indirect & fair), needed=len(indirect & true))
            counts.update(rg_hits=len(theirs), rg_right=len(theirs & fair))
            counts.update(false_clear=bool(true and not ours), rg_false_clear=bool(true and not theirs))
            for verdict, places in (("missed", true - ours.keys()), ("wrong", indirect - fair)) if explain else ():
                for place in sorted(places):
                    path, line = place.split(":")
                    text = (folder / project / path).read_text().split("\n")[int(line) - 1].strip()
                    print(f"  {verdict} {project} {subject} {place}: {text}  {ours.get(place, {}).get('via', '')}")
    return counts


def show(name: str, c: Counter[str]) -> None:
    def share(part: str, whole: str) -> str:
        return f"{c[part]}/{c[whole]} ({c[part] / c[whole]:.1%})"

    print(f"{name}: {c['questions']} questions")
    print(f"  taikit: found {share('found', 'true')}, wrongly no hit {c['false_clear']}")
    print(f"          indirect hits right {share('right', 'indirect')}, and required {share('needed', 'indirect')}")
    print(f"  rg:     found {share('rg_found', 'true')}, wrongly no hit {c['rg_false_clear']}")
    print(f"          hits right {share('rg_right', 'rg_hits')}")


def main() -> int:
    names = [name for name in sys.argv[1:] if name != "--explain"] or sorted(each.name for each in QUESTIONS.iterdir())
    total: Counter[str] = Counter()
    for name in names:
        counts = score(QUESTIONS / name, "--explain" in sys.argv)
        show(name, counts)
        total += counts
    show("all", total)
    return int(total["found"] < LEAST_FOUND * total["true"] or total["right"] < LEAST_RIGHT * total["indirect"])


if __name__ == "__main__":
    sys.exit(main())
