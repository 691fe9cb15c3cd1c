"""Makes a call's class a method, which blocks on one client and is awaited on the other, with its types intact."""

import inspect
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator
from typing import Any, Generic, ParamSpec, Self, TypeVar, overload

from memstream.client.replies import Paged
from memstream.client.wire import Call, Paging, R

P = ParamSpec("P")
T = TypeVar("T")
Page = TypeVar("Page", bound=Paged)


class Blocking:
    """Tells a type checker that this client's methods return their replies."""


class Awaiting:
    """Tells a type checker that this client's methods are awaited."""


class Method(Generic[P, R]):
    def __init__(self, call: Callable[P, Call[R]]) -> None:
        self.call, self.__doc__ = call, call.__doc__

    @overload
    def __get__(self, client: None, owner: type) -> Self: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, R]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, R]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        return self if client is None else _Bound(self.call, client.send)


class Pager(Generic[P, T]):
    """Goes through every page. `limit` is then the size of one."""

    def __init__(self, call: Callable[P, Paging[Page]], items: Callable[[Page], Iterable[T]]) -> None:
        self.call, self.items, self.__doc__ = call, items, call.__doc__

    @overload
    def __get__(self, client: None, owner: type) -> Self: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, AsyncIterator[T]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        return self if client is None else _Bound(self.call, lambda call: client._walk(call, self.items))


class _Bound:
    """It shows the call's own signature and description to `help` and `inspect`."""

    def __init__(self, call: Callable[..., Call[Any]], send: Callable[[Call[Any]], Any]) -> None:
        self._call, self._send, self.__doc__ = call, send, call.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._send(self._call(*args, **kwargs))

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self._call).replace(return_annotation=inspect.Signature.empty)
