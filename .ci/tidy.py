"""Run clang-tidy on what has changed, with the flags that a Ninja tree has built it with.

A source takes about 15 seconds. So this reads those that have changed since the last commit of
.ci/tidy-base, and for each header that has, one source that includes it.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# A pass is remembered here, until anything that it depended on changes.
PASSES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "wavetile-tidy"
# Each assertion doubles a test's paths, so the analyzer's full budget would take half of the time.
TEST_BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=20000"]
GCC_ONLY = re.compile(r" -fsched[a-z-]*| -Winvalid-pch -include \S*cmake_pch.hxx")
FOREIGN = {".venv", "cmake_pch.hxx"}


@dataclass(frozen=True)
class Source:
    path: Path
    command: str
    inputs: frozenset[Path]
    """The project's files that it was compiled from."""


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, cwd=ROOT, text=True)


def read_sources(tree: Path) -> list[Source]:
    """Also write the commands as clang-tidy can take them, into the tree's `tidy` folder."""
    inputs = {}
    for record in output_of("ninja", "-C", tree, "-t", "deps").strip().split("\n\n"):
        target, *files = record.splitlines()
        paths = (Path(os.path.normpath(tree / each.strip())) for each in files)
        inputs[target.partition(":")[0]] = frozenset(
            each for each in paths if ROOT in each.parents and not FOREIGN & {*each.parts}
        )
    # clang-tidy 14 cannot read CUDA 13, so it sees src/cuda as the tests compile it for a host.
    entries = [
        {**entry, "command": GCC_ONLY.sub("", entry["command"])}
        for entry in json.loads((tree / "compile_commands.json").read_text("utf-8"))
        if "/src/cuda/CMakeFiles/" not in f"/{entry['output']}" and "cmake_pch" not in entry["file"]
    ]
    (tree / "tidy").mkdir(exist_ok=True)
    (tree / "tidy/compile_commands.json").write_text(json.dumps(entries), "utf-8")
    found = {
        Path(entry["file"]): (
            entry["command"],
            inputs[os.path.relpath(tree / entry["output"], tree)],
        )
        for entry in entries
    }
    return [Source(path, *rest) for path, rest in found.items() if path in rest[1]]


def changed_among(sources: list[Source]) -> list[Source]:
    base = output_of("git", "log", "-1", "--format=%H", "--", ".ci/tidy-base").strip()
    names = output_of("git", "diff", "--name-only", base) + output_of(
        "git", "ls-files", "--others", "--exclude-standard"
    )
    changed = {ROOT / name for name in names.splitlines()}
    if ROOT / ".clang-tidy" in changed:
        return sources
    chosen = [source for source in sources if source.path in changed]
    for header in sorted(changed):
        users = [source for source in sources if header in source.inputs]
        if users and not any(user in chosen for user in users):
            chosen.append(min(users, key=lambda user: len(user.inputs)))
    return chosen


def passes(tool: str, tree: Path, source: Source) -> bool:
    key = hashlib.sha256(
        (output_of(tool, "--version") + source.command).replace(str(ROOT), "").encode()
    )
    for path in (ROOT / ".clang-tidy", *sorted(source.inputs)):
        key.update(path.read_bytes())
    memo = PASSES / key.hexdigest()
    if memo.exists():
        return True
    extra = TEST_BUDGET if ROOT / "tests" in source.path.parents else []
    command = [tool, "--quiet", f"-p={tree / 'tidy'}", *(f"--extra-arg={each}" for each in extra)]
    done = subprocess.run([*command, source.path], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
        return False
    PASSES.mkdir(parents=True, exist_ok=True)
    memo.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--tool", default="clang-tidy")
    parser.add_argument("--all", action="store_true", help="read every source")
    arguments = parser.parse_args()
    tree = arguments.tree.resolve()
    sources = read_sources(tree)
    chosen = sources if arguments.all else changed_among(sources)
    print(f"clang-tidy reads {len(chosen)} of {len(sources)} sources", flush=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return 0 if all(list(pool.map(partial(passes, arguments.tool, tree), chosen))) else 1


if __name__ == "__main__":
    sys.exit(main())
