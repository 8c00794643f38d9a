"""Errors for what a stand-in lacks, raised when that is used."""

from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn


def _lack_of(package: str, name: str) -> str:
    return f"wavetile's stand-in for {package} has no {package}.{name}; install {package} for that"


class _AbsentClass(type):
    """Annotations and `isinstance` may name such a class, and nothing can be made with it."""

    def __call__(cls, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError(_lack_of(cls.__module__, cls.__name__))

    def __getattr__(cls, name: str) -> NoReturn:
        raise AttributeError(_lack_of(cls.__module__, f"{cls.__name__}.{name}"))


def absent_names(package: str) -> Callable[[str], type]:
    """The `__getattr__` of a module that stands in for `package`."""

    @cache
    def absent(name: str) -> type:
        if not name[0].isupper():
            raise AttributeError(_lack_of(package, name))
        return _AbsentClass(name, (), {"__module__": package})

    return absent
