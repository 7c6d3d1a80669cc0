"""A pretend graphics card. It computes real values on the CPU, and refuses to mix with it, as CUDA does.

Importing this takes torch's one slot for an outside backend and makes it the accelerator. So import it only in a
process of its own.
"""

from functools import partial

import torch
from torch.utils.backend_registration import _DummyBackendModule, _setup_privateuseone_for_python_backend

aten = torch.ops.aten
CPU = torch.device("cpu")
_FACTORIES = (
    *(aten.empty.memory_format, aten.empty_strided.default, aten.linspace.default, aten.eye.default, aten.eye.m),
    *(aten.arange.default, aten.arange.start, aten.arange.start_step),
)
# These alone take tensors from both sides: a copy, and indexing with indices in main memory.
_COPIES = (aten.copy_, aten._to_copy)
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)


class _Driver(_DummyBackendModule):
    """`torch.pretend`, with what `Placement` asks of `torch.cuda`."""

    def mem_get_info(self, device):
        return 8 * 2**30, 8 * 2**30

    def memory_allocated(self, device):
        return 0

    memory_reserved = memory_allocated


_setup_privateuseone_for_python_backend("pretend", _Driver())
DEVICE = torch.device("pretend", 0)


class PretendTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    n_operations = 0
    is_mps = False  # set it to stand for Apple's GPU

    @staticmethod
    def __new__(cls, contents):
        with torch.inference_mode(contents.is_inference()):
            layout = {"strides": contents.stride(), "storage_offset": contents.storage_offset()}
            tensor = cls._make_wrapper_subclass(cls, contents.shape, dtype=contents.dtype, device=DEVICE, **layout)
        tensor.contents = contents
        return tensor

    def __repr__(self):
        return f"PretendTensor({self.contents})"

    def tolist(self):
        return self.contents.tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _compute(operation, *args, **(kwargs or {}))


def _compute(operation, *args, **kwargs):
    if operation.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd):
        return operation.decompose(*args, **kwargs)  # in inference mode these arrive whole
    PretendTensor.n_operations += 1
    _refuse_mixing(operation, args, kwargs)
    wrappers = {id(each.contents): each for each in _leaves(args, kwargs) if isinstance(each, PretendTensor)}
    result = operation(*_mapped(_on_cpu, args), **{name: _on_cpu(each) for name, each in kwargs.items()})
    if kwargs.get("device") == CPU or (operation.overloadpacket is aten.copy_ and args[0].is_cpu):
        return result

    def wrap(value):
        if not isinstance(value, torch.Tensor):
            return value
        if value.dtype == torch.float64 and PretendTensor.is_mps:
            raise TypeError(f"{operation} gives float64, which Apple's GPUs lack.")
        if operation._schema.is_mutable and id(value) in wrappers:
            assert wrappers[id(value)].shape == value.shape, f"The pretend device cannot resize in {operation}."
            return wrappers[id(value)]
        return PretendTensor(value)

    return _mapped(wrap, result)


def _refuse_mixing(operation, args, kwargs):
    if operation.overloadpacket in _COPIES:
        return
    if operation.overloadpacket in _INDEXING:
        if args[0].is_cpu:
            raise RuntimeError(f"{operation}: a tensor in main memory has indices or values on the device.")
        args = args[2:]
    for each in _leaves(args, kwargs):
        if isinstance(each, torch.Generator):
            raise RuntimeError(f"{operation}: a CPU's generator cannot draw on the device.")
        if isinstance(each, torch.Tensor) and each.is_cpu and each.ndim:
            raise RuntimeError(f"{operation}: expected all tensors to be on the same device.")


def _leaves(args, kwargs):
    for each in (*args, *kwargs.values()):
        yield from each if isinstance(each, list | tuple) else [each]


def _mapped(function, value):
    """torch's own pytrees are slower."""
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(_mapped(function, each) for each in value)
    return function(value)


def _on_cpu(value):
    if isinstance(value, PretendTensor):
        return value.contents
    return CPU if isinstance(value, torch.device) else value


def _copy_from(source, target, non_blocking=False):
    """How `torch.tensor(data, device=...)` copies, with Python's dispatch switched off."""
    _on_cpu(target).copy_(_on_cpu(source))
    return target


_kernels = torch.library.Library("aten", "IMPL")
_kernels.impl("_copy_from", _copy_from, "PrivateUse1")
for _factory in _FACTORIES:
    _kernels.impl(_factory, partial(_compute, _factory), "PrivateUse1")
