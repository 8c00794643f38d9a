"""Finds an operator's sources and headers, from its repository's layout and CMake files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from wavetile._sim import cache, kernel_options, out_of_scope
from wavetile._sim.cmake_files import Command, Reader
from wavetile._sim.errors import BuildError

# Atlas A2's and A3's subfolder has been called both arch22 and arch32. Any other, such as arch35,
# is for another chip.
_OUR_ARCHITECTURES = "", "arch22", "arch32"
_OTHER_CHIPS_FOLDER = re.compile(r"arch(?!22|32)\d+|regbase")
_OTHER_CHIPS_SOURCE = re.compile(r"(_apt|_arch35|regbase\w*)$")
# These are the callers of an operator: its aclnn functions, and a graph's way to reach them.
_CALLER = re.compile(r"(?:aclnn|fallback)_(?!.*(?:def|tiling|infershape))")
# A repository is a folder above an operator that has one of these.
_SHARED_HEADERS = "common/inc", "common/include"
# The CMake targets into which a repository compiles every operator's tiling and inference.
_HOST_TARGET = re.compile(r"(?:_tiling_obj|_tiling_headers|_infer_obj|optiling|opsproto)$")
# Of a generator expression's two values, the first is taken.
_CHOICE = re.compile(r"\$<IF:[^,]*,([^,]*),[^,]*>")
# A -D of the C++ library's own would set the host code apart from the simulator's library.
_PLAIN_MACRO = re.compile(r"[A-Z]\w*(?:=[^$]*)?")


def _is_source(path: Path) -> bool:
    """False for what macOS, an editor or an office suite leaves beside one."""
    is_litter = path.name.startswith((".", "#", "~"))
    return path.suffix in (".cpp", ".cc", ".cxx") and not is_litter and path.is_file()


def _is_for_our_chips(path: Path) -> bool:
    return not (
        _OTHER_CHIPS_SOURCE.search(path.stem) or _OTHER_CHIPS_FOLDER.fullmatch(path.parent.name)
    )


def _usable(paths: Iterable[Path]) -> list[Path]:
    return [
        path
        for path in dict.fromkeys(paths)
        if _is_source(path)
        and _is_for_our_chips(path)
        and not (_CALLER.match(path.stem) and path.parent.name == "op_host")
    ]


def _below(folder: Path) -> Iterator[Path]:
    """Everything in a folder and its subfolders, except those of other chips."""
    for path in sorted(folder.glob("*")):
        if not path.is_dir():
            yield path
        elif not _OTHER_CHIPS_FOLDER.fullmatch(path.name):
            yield from _below(path)


def _sources(folder: Path) -> list[Path]:
    beside = (path for name in _OUR_ARCHITECTURES for path in sorted((folder / name).glob("*")))
    return _usable([*beside, *_below(folder / "op_tiling")])


def _text(paths: Iterable[Path]) -> str:
    return "".join(path.read_text("latin-1") for path in paths if path.is_file())


def _installed(links: dict[str, Path]) -> list[Path]:
    """Include folders from which `../NAME` and `../../NAME` lead to each of `links`."""
    installed = cache.entry("kernels", sorted(links.items()))
    if not installed.exists():
        with cache.creating(installed) as partial:
            (partial / "_" / "_").mkdir(parents=True)
            for name, target in links.items():
                (partial / name).symlink_to(target)
    return [installed / "_", installed / "_" / "_"]


def _is_for_host_target(command: Command) -> bool:
    return any(map(_HOST_TARGET.search, command.words[:1]))


def _existing(folders: Iterable[Path]) -> list[Path]:
    return [folder for folder in dict.fromkeys(folders) if folder.is_dir()]


@dataclass(frozen=True)
class SourceTree:
    folder: Path

    def __post_init__(self) -> None:
        has_sources = {
            part: bool(_sources(self.folder / part)) for part in ("op_host", "op_kernel")
        }
        out_of_scope.check(self.folder, has_sources["op_kernel"])
        for part, is_there in has_sources.items():
            if not is_there:
                raise BuildError(
                    f"{self.folder} is not an operator's folder: it has no {part}/*.cpp"
                )

    @cached_property
    def _repository(self) -> Path | None:
        """A family of operators may have shared headers too, but it has no `cmake` folder."""
        parents = self.folder.resolve().parents
        found = [each for each in parents if _existing(each / name for name in _SHARED_HEADERS)]
        return min(found, key=lambda each: not (each / "cmake").is_dir(), default=None)

    def _in_repository(self, *patterns: str) -> list[Path]:
        root = self._repository
        return [path for each in patterns for path in sorted(root.glob(each))] if root else []

    @cached_property
    def _commands(self) -> tuple[list[Command], list[Command]]:
        """Those of the repository's CMake files, and those of the operator's own."""
        here, root = self.folder.resolve(), self._repository
        names = "CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR"
        reader = Reader(dict.fromkeys(names, str(root or here)))
        shared = [*reader.read(root), *reader.read(root / "common")] if root else []
        parts = "", "op_host", "op_kernel"
        return shared, [command for part in parts for command in reader.read(here / part)]

    @property
    def _own_commands(self) -> list[Command]:
        return self._commands[1]

    @cached_property
    def _neighbours(self) -> dict[str, Path]:
        """The operators that this one may depend on, by name. If two share one, the nearer wins."""
        found = list(self.folder.resolve().parent.glob("*/op_[hk]*"))
        found += self._in_repository("*/*/op_[hk]*", "*/*/*/op_[hk]*")
        return {path.parent.name: path.parent for path in reversed(found)}

    def _is_left_over(self, path: Path) -> bool:
        """A repository's build passes over such a file, so it may no longer compile."""
        return self._repository is not None and path.stem.endswith("_proto")

    @property
    def host_sources(self) -> list[Path]:
        return [path for path in _sources(self.folder / "op_host") if not self._is_left_over(path)]

    @property
    def kernel_files(self) -> list[Path]:
        return [path for path in (self.folder / "op_kernel").rglob("*") if path.is_file()]

    def _registering(self, function: str, built: Sequence[Path]) -> list[Path]:
        """The source that registers the operator's Tiling or InferShape, unless it is in `built`.

        One function may serve several operators, or every chip from a later chip's source.
        """
        code = _text(built)
        names = "|".join(re.findall(r"\bOP_ADD\s*\(\s*(\w+)", code))
        registration = re.compile(rf"\bIMPL_OP\w*\(\s*(?:{names})\s*\)[^;]*\.\s*{function}\(")
        if not names or registration.search(code) or f"Set{function}(" in code:
            return []
        others = sorted((self.folder / "op_host").rglob("*"))
        if self._repository:
            family = sorted(self.folder.resolve().parent.glob("*/op_host"))
            others += [path for each in family for path in _sources(each)]
        found = (path for path in others if _is_source(path) and registration.search(_text([path])))
        return list(islice(found, 1))

    @cached_property
    def optional_host_sources(self) -> list[Path]:
        """The other sources that may register something for it. The build can go on without one.

        Most are named in its CMakeLists.txt, or belong to the DEPENDENCIES there.
        """
        found: list[Path] = []
        for command in self._own_commands:
            for name in self._neighbours.keys() & command.values("DEPENDENCIES"):
                found += _sources(self._neighbours[name] / "op_host")
            if command.name == "target_sources" and _is_for_host_target(command):
                found += _usable(command.paths(command.words[1:]))
        found = [path for path in found if not path.stem.endswith("_def")]
        for function in ("Tiling", "InferShape"):
            found += self._registering(function, [*self.host_sources, *found])
        return sorted({path.resolve() for path in found} - {*map(Path.resolve, self.host_sources)})

    def shared_host_sources(self, headers: Iterable[Path]) -> list[Path]:
        """The sources that may define what `headers` declare: those beside them, and the common."""
        folders = dict.fromkeys(path.resolve().parent for path in headers)
        beside = [
            path
            for each in folders
            if "op_kernel" not in each.parts[-3:]
            for path in _sources(each)
        ]
        common = _usable(self._in_repository("common/src/**/*"))
        return [
            path for path in dict.fromkeys([*beside, *common]) if not path.stem.endswith("_def")
        ]

    @property
    def every_host_source(self) -> list[Path]:
        """The operator's and its repository's, for any chip."""
        found = [*(self.folder / "op_host").rglob("*")]
        found += self._in_repository("common/src/**/*.cpp", "*/*/op_host/**/*.cpp")
        return [path for path in found if _is_source(path)]

    def _host_settings(self, name: str) -> Iterator[Command]:
        """The commands of that name for all targets, and their `target_` forms for the host's."""
        for command in (*self._commands[1], *self._commands[0]):
            if command.name == name:
                yield command
            elif command.name == f"target_{name}" and _is_for_host_target(command):
                yield command._replace(words=command.words[1:])

    @property
    def host_include(self) -> list[Path]:
        here = self.folder.resolve()
        folders = [here / "op_host", here / "op_kernel", here, here.parent]
        folders += [path.parent for path in self.optional_host_sources]
        folders += self._in_repository(*_SHARED_HEADERS, "common/inc/op_host")
        folders += [self._repository] if self._repository else []
        for command in self._host_settings("include_directories"):
            folders += command.paths(command.words)
        return _existing(folders)

    @property
    def host_macros(self) -> list[str]:
        """Where the targets give one macro different values, the last is taken."""
        commands = self._host_settings("compile_definitions")
        words = (_CHOICE.sub(r"\1", word) for command in commands for word in command.words)
        macros = {word.partition("=")[0]: word for word in words if _PLAIN_MACRO.fullmatch(word)}
        return [word for word in macros.values() if word not in ("PRIVATE", "PUBLIC", "INTERFACE")]

    def has_auto_sync(self, operator: str, soc: str) -> bool:
        """False if the operator's own build switches --cce-auto-sync off for that chip.

        `operator` is the name in its definition, and `soc` is one such as Ascend910B1.
        """
        root = self._repository or self.folder
        return kernel_options.has_auto_sync(self._own_commands, root, operator, soc)

    def kernel_macros(self, operator: str, soc: str) -> list[str]:
        return kernel_options.macros(self._own_commands, operator, soc)

    @property
    def kernel_include(self) -> list[Path]:
        """CANN installs all op_kernel folders side by side, and kernels include across them.

        The repository's shared kernel headers go beside those, as `inc` or as `common`. Whatever is
        in `common` is also on the include path.
        """
        links = {name: folder / "op_kernel" for name, folder in self._neighbours.items()}
        shared = {"inc": "common/inc/op_kernel", "common": "common/include/kernel"}
        found = {name: path for name, each in shared.items() for path in self._in_repository(each)}
        folders = [self.folder / "op_kernel", *kernel_options.include(self._own_commands)]
        folders += [*_installed(links), *_installed(found), *found.values()]
        folders += [self.folder.resolve().parent / "common/op_kernel"]
        return _existing([*folders, *self._in_repository("common/inc", "third_party/*/include")])

    @cached_property
    def kernel_text(self) -> str:
        """The files for our chips in its op_kernel, and in the neighbours' that those include."""
        own = _text(filter(_is_for_our_chips, _below(self.folder / "op_kernel")))
        names = self._neighbours.keys() & re.findall(r'#include "(?:\.\./)+(\w+)/', own)
        files = (
            path for name in sorted(names) for path in _below(self._neighbours[name] / "op_kernel")
        )
        return own + _text(filter(_is_for_our_chips, files))

    def kernel_source(self, operator: str, soc: str, *names: str) -> Path:
        """The one that CMake is given, else the first of `names`, the folder's name or the only."""
        sources = {path.stem: path for path in _sources(self.folder / "op_kernel")}
        given = kernel_options.sources(self._own_commands, operator, soc)
        only = sources if len(sources) == 1 else ()
        for name in (*given, *names, self.folder.resolve().name, *only):
            if name in sources:
                return sources[name]
        raise BuildError(f"{self.folder / 'op_kernel'} has no {names[-1]}.cpp")
