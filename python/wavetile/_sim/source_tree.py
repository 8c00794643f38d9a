"""Finds an operator's sources, as the ops-math and ops-nn repositories lay them out."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wavetile._sim import cache
from wavetile._sim.errors import BuildError

# Atlas A2's and A3's subfolder has been called both arch22 and arch32. Any other, such as arch35,
# is for another chip.
_OUR_ARCHITECTURES = "", "arch22", "arch32"
_OTHER_CHIPS_SOURCE = re.compile(r"(_apt|_arch35|regbase\w*)$")


def _sources(folder: Path) -> list[Path]:
    found = (path for name in _OUR_ARCHITECTURES for path in sorted((folder / name).glob("*.cpp")))
    return [path for path in found if not _OTHER_CHIPS_SOURCE.search(path.stem)]


@dataclass(frozen=True)
class SourceTree:
    folder: Path

    def __post_init__(self) -> None:
        for part in ("op_host", "op_kernel"):
            if not _sources(self.folder / part):
                raise BuildError(
                    f"{self.folder} is not an operator's folder: it has no {part}/*.cpp"
                )

    @cached_property
    def _repository(self) -> Path | None:
        parents = self.folder.resolve().parents
        return next((each for each in parents if (each / "common" / "inc").is_dir()), None)

    @cached_property
    def _neighbours(self) -> dict[str, Path]:
        """The operators that this one may depend on, by name. If two share one, the nearer wins."""
        here = self.folder.resolve()
        found = list(here.parent.glob("*/op_[hk]*"))
        if self._repository:
            patterns = "*/*/op_[hk]*", "*/*/*/op_[hk]*"
            found += [
                path for pattern in patterns for path in sorted(self._repository.glob(pattern))
            ]
        return {path.parent.name: path.parent for path in reversed(found)}

    @property
    def host_sources(self) -> list[Path]:
        return _sources(self.folder / "op_host")

    @property
    def dependency_host_sources(self) -> list[Path]:
        """The host sources of the DEPENDENCIES in its CMakeLists.txt, except their definitions."""
        lists = (*self.folder.glob("CMakeLists.txt"), *self.folder.glob("op_host/CMakeLists.txt"))
        text = "".join(path.read_text("latin-1") for path in lists)
        names = " ".join(re.findall(r"\bDEPENDENCIES\s+([a-z\d_\s]+)", text)).split()
        folders = [
            self._neighbours[name] for name in dict.fromkeys(names) if name in self._neighbours
        ]
        return [
            path
            for folder in folders
            if folder != self.folder.resolve()
            for path in _sources(folder / "op_host")
            if not path.stem.endswith("_def")
        ]

    @property
    def host_include(self) -> list[Path]:
        here = self.folder.resolve()
        dependencies = dict.fromkeys(path.parent for path in self.dependency_host_sources)
        folders = [here / "op_host", here / "op_kernel", here, here.parent, *dependencies]
        if root := self._repository:
            folders += [root / "common" / "inc", root / "common" / "inc" / "op_host", root]
        return folders

    @property
    def kernel_include(self) -> list[Path]:
        """CANN installs all op_kernel folders side by side, and kernels include across them."""
        links = {name: folder / "op_kernel" for name, folder in self._neighbours.items()}
        shared = [self._repository / "common" / "inc"] if self._repository else []
        if shared:
            links["inc"] = shared[0] / "op_kernel"
        installed = cache.entry(sorted(links.items()))
        if not installed.exists():
            with cache.creating(installed) as partial:
                (partial / "_").mkdir(parents=True)
                for name, target in links.items():
                    (partial / name).symlink_to(target)
        return [self.folder / "op_kernel", installed / "_", *shared]

    def kernel_source(self, *names: str) -> Path:
        """The first of `names` that exists, else the one named as the folder, else the only one."""
        sources = {path.stem: path for path in _sources(self.folder / "op_kernel")}
        for name in (*names, self.folder.resolve().name, *(sources if len(sources) == 1 else ())):
            if name in sources:
                return sources[name]
        raise BuildError(f"{self.folder / 'op_kernel'} has no {names[-1]}.cpp")
