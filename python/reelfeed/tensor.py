"""The arrays that reelfeed hands out."""

import importlib
import math
import numbers
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any, SupportsIndex

from . import _native
from ._arguments import device_name
from .errors import UsageError

_DLPACK_CPU, _DLPACK_CUDA = 1, 2


class Tensor:
    """A dense array on the CPU or a GPU, which any `from_dlpack` takes without a copy.

    It is complete when you get it, so any stream may read it. Its memory is reused only when
    nothing refers to it any more, and all work that was queued on its GPU by then is done.

    Comparisons go element by element on the CPU, as NumPy's do. A tensor of one element converts
    to `bool`, `int` and `float`. For arithmetic, use a framework.
    """

    __slots__ = ("_tensor",)

    def __init__(self, tensor: _native.Tensor) -> None:
        self._tensor = tensor
        # PyTorch may be imported after reelfeed, and reelfeed never imports it.
        collate = sys.modules.get("torch.utils.data._utils.collate")
        if functions := getattr(collate, "default_collate_fn_map", None):
            functions.setdefault(Tensor, _collate)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._tensor.shape)

    @property
    def dtype(self) -> str:
        return self._tensor.dtype.name

    @property
    def device(self) -> str:
        return device_name(self._tensor.device)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        tensor = self._tensor
        if dl_device is not None and dl_device[0] == _DLPACK_CPU and tensor.device >= 0:
            if copy is False:
                raise BufferError(f"a tensor on {self.device} needs a copy to get to the CPU")
            tensor = tensor.to_host()
        elif copy and tensor.device >= 0:
            raise BufferError("take the tensor without a copy, and then copy it")
        elif copy:
            tensor = _restore(*self.__reduce__()[1])._tensor
        return tensor.export().__dlpack__(max_version=max_version, dl_device=dl_device)

    def __dlpack_device__(self) -> tuple[int, int]:
        device = self._tensor.device
        return (_DLPACK_CPU, 0) if device < 0 else (_DLPACK_CUDA, device)

    def cpu(self) -> "Tensor":
        """The same memory if it is on the CPU, and otherwise a copy."""
        return Tensor(self._tensor.to_host())

    def numpy(self) -> Any:
        """`cpu()`, as a NumPy array."""
        if self.dtype == "bfloat16":
            raise UsageError("NumPy has no bfloat16")
        return importlib.import_module("numpy").asarray(self._tensor.to_host().export())

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Any:
        if copy is False and self._tensor.device >= 0:
            raise UsageError(f"a tensor on {self.device} needs a copy to get to NumPy")
        if self.dtype == "bfloat16":
            if copy is False:
                raise UsageError("bfloat16 needs a copy to get to NumPy, as float32")
            halves = importlib.import_module("numpy").frombuffer(self._tensor.to_bytes(), "uint16")
            array = (halves.astype("uint32") << 16).view("float32").reshape(self.shape)
        else:
            array = self.numpy()
        return array.astype(dtype or array.dtype, copy=bool(copy))

    def tolist(self) -> Any:
        if self.dtype in ("float16", "bfloat16"):
            return self.__array__().tolist()
        return memoryview(self._tensor.to_host().export()).tolist()

    def item(self) -> int | float:
        """The value of a tensor of one element."""
        if math.prod(self.shape) != 1:
            raise TypeError(f"a tensor of shape {self.shape} is not one number; use numpy()")
        value: int | float = Tensor(self._tensor.view(0, ())).tolist()
        return value

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        if self.shape or self.dtype not in ("uint8", "int64"):
            raise TypeError("only a single whole number can be an index")
        return int(self)

    def __hash__(self) -> int:
        """A single number, such as one of a batch's labels, is a key by its value."""
        if self.shape:
            raise TypeError("a tensor with dimensions has no hash; use tolist()")
        return hash(self.item())

    def __eq__(self, other: object) -> Any:
        return self._compare(other, operator.eq, "equal")

    def __ne__(self, other: object) -> Any:
        return self._compare(other, operator.ne, "not_equal")

    def __lt__(self, other: object) -> Any:
        return self._compare(other, operator.lt, "less")

    def __le__(self, other: object) -> Any:
        return self._compare(other, operator.le, "less_equal")

    def __gt__(self, other: object) -> Any:
        return self._compare(other, operator.gt, "greater")

    def __ge__(self, other: object) -> Any:
        return self._compare(other, operator.ge, "greater_equal")

    def __contains__(self, value: object) -> bool:
        """Whether an element is this number, or a row is this array."""
        if isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0:
            shape = importlib.import_module("numpy").shape(value)
            return shape == self.shape[1:] and any((row == value).all() for row in self)
        found = self == value
        return bool(found.any() if hasattr(found, "any") else found)

    def _compare(self, other: Any, of_numbers: Callable[[Any, Any], bool], ufunc: str) -> Any:
        if isinstance(other, Tensor) and not other.shape:
            other = other.item()
        if isinstance(other, numbers.Number) and not self.shape:
            return of_numbers(self.item(), other)  # Needs no NumPy.
        is_array = isinstance(other, list | tuple | range) or hasattr(other, "__array__")
        if not is_array and not isinstance(other, numbers.Number):
            return NotImplemented
        numpy = importlib.import_module("numpy")
        # Unlike NumPy 1's ==, a ufunc raises if the shapes do not fit.
        other = other if isinstance(other, numbers.Number) else numpy.asarray(other)
        return getattr(numpy, ufunc)(self.__array__(), other)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a single number has no length")
        return self.shape[0]

    def __getitem__(self, key: SupportsIndex | slice) -> "Tensor":
        """A view of one row or of consecutive ones. For more, use a framework."""
        rows = range(len(self))
        if isinstance(key, bool):
            raise TypeError("rows are chosen by number, not by a mask")
        if not isinstance(key, slice):
            return Tensor(self._tensor.view(rows[operator.index(key)], self.shape[1:]))
        if rows[key].step != 1:
            raise UsageError("a Tensor takes only slices without a step")
        return Tensor(self._tensor.view(rows[key].start, (len(rows[key]), *self.shape[1:])))

    def __iter__(self) -> Iterator["Tensor"]:
        return (self[row] for row in range(len(self)))

    def __reduce__(self) -> tuple[Any, tuple[bytes, tuple[int, ...], str]]:
        """It is pickled by value, and comes back on the CPU."""
        return _restore, (self._tensor.to_bytes(), self.shape, self.dtype)

    def __repr__(self) -> str:
        return f"reelfeed.Tensor(shape={self.shape}, dtype={self.dtype}, device={self.device})"


def _collate(batch: list[Tensor], *, collate_fn_map: dict[Any, Any]) -> Any:
    """Lets PyTorch's `default_collate` stack these tensors as it does its own."""
    torch = sys.modules["torch"]
    tensors = list(map(torch.from_dlpack, batch))
    return collate_fn_map[torch.Tensor](tensors, collate_fn_map=collate_fn_map)


def _restore(content: bytes, shape: tuple[int, ...], dtype: str) -> Tensor:
    return Tensor(_native.Tensor.from_bytes(content, shape, _native.DType[dtype]))
