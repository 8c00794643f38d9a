"""Finds an operator's sources, as the ops-math and ops-nn repositories lay them out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wavetile._sim import cache, kernel_options
from wavetile._sim.errors import BuildError

# Atlas A2's and A3's subfolder has been called both arch22 and arch32. Any other, such as arch35,
# is for another chip.
_OUR_ARCHITECTURES = "", "arch22", "arch32"
_OTHER_CHIPS_SOURCE = re.compile(r"(_apt|_arch35|regbase\w*)$")


def _is_source(path: Path) -> bool:
    """False for what macOS, an editor or an office suite leaves beside one."""
    is_litter = path.name.startswith((".", "#", "~"))
    return path.suffix in (".cpp", ".cc", ".cxx") and not is_litter and path.is_file()


def _sources(folder: Path) -> list[Path]:
    found = (path for name in _OUR_ARCHITECTURES for path in sorted((folder / name).glob("*")))
    return [
        path for path in found if _is_source(path) and not _OTHER_CHIPS_SOURCE.search(path.stem)
    ]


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
    def kernel_files(self) -> list[Path]:
        return [path for path in (self.folder / "op_kernel").rglob("*") if path.is_file()]

    def is_defined_elsewhere(self, name: str, skipped: Sequence[Path]) -> bool:
        """Whether host code that is not built, such as another chip's, may define `name`."""
        built = {*self.host_sources, *self.dependency_host_sources} - {*skipped}
        folders = {self.folder / "op_host", *(path.parent for path in skipped)}
        definition = re.compile(rf"\b{re.escape(name)}\s*\([^;{{]*\{{")
        others = [path for folder in folders for path in folder.rglob("*")]
        if root := self._repository:
            others += [*root.glob("common/src/**/*.cpp"), *root.glob("*/*/op_host/**/*.cpp")]
        return any(
            _is_source(path) and path not in built and definition.search(path.read_text("latin-1"))
            for path in others
        )

    def has_auto_sync(self, operator: str, soc: str) -> bool:
        """False if the operator's own build switches --cce-auto-sync off for that chip.

        `operator` is the name in its definition, and `soc` is one such as Ascend910B1.
        """
        return kernel_options.has_auto_sync(self.folder.resolve(), self._repository, operator, soc)

    def kernel_macros(self, operator: str, soc: str) -> list[str]:
        return kernel_options.macros(self.folder, operator, soc)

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
        installed = cache.entry("kernels", sorted(links.items()))
        if not installed.exists():
            with cache.creating(installed) as partial:
                (partial / "_" / "_").mkdir(parents=True)
                for name, target in links.items():
                    (partial / name).symlink_to(target)
        return [self.folder / "op_kernel", installed / "_", installed / "_" / "_", *shared]

    def kernel_source(self, *names: str) -> Path:
        """The first of `names` that exists, else the one named as the folder, else the only one."""
        sources = {path.stem: path for path in _sources(self.folder / "op_kernel")}
        for name in (*names, self.folder.resolve().name, *(sources if len(sources) == 1 else ())):
            if name in sources:
                return sources[name]
        raise BuildError(f"{self.folder / 'op_kernel'} has no {names[-1]}.cpp")
