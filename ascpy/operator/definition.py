"""`asc.Operator`."""

import pkgutil
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from xdsl.dialects.builtin import ModuleOp

from ascpy import operator
from ascpy.dialects.saved import print_module
from ascpy.dialects.target import UB_BYTES
from ascpy.language.structs import Struct
from ascpy.operator.cann_types import dtype_name
from ascpy.operator.declaration import Attr, Declaration, Input
from ascpy.operator.host_files import HostFiles
from ascpy.operator.host_tracing import trace_host
from ascpy.operator.kernel_files import KernelFiles


class Operator(Declaration):
    """A CANN operator: call it to run it, or take its package from `files()`.

    Each row of `dtypes` is one dtype for all tensors, or a tuple with one for each input and then
    each output. `shape`, `tiling` and `kernel` take what they need by name; `shape` may instead
    name the input that every output is shaped like. `keys` lists the tiling keys. `constants`
    maps the tensors' dtypes to a Struct for the tiling function. `tiling_form` is "struct" or
    "macro" (BEGIN_TILING_DATA_DEF). `config` sets the OpDef's flags. A `frozen` operator is
    traced once a process, and so does not see later changes to the globals that it reads.
    `stands_in` says that the name is that of one of CANN's own operators, replaced on purpose.
    """

    @cached_property
    def _kernels(self) -> KernelFiles:
        return KernelFiles(self)

    @cached_property
    def _caller(self) -> "operator.Caller":
        # It is loaded only now, because emitting a package needs no NumPy.
        return operator.Caller(self, self._kernels)

    def host_module(self, constants: type[Struct] | None) -> ModuleOp:
        """The IR of its shape and tiling functions."""
        return trace_host(self, constants)

    def results(self, outputs: Sequence[Any], inputs: Mapping[str, Any]) -> Any:
        """What a call returns."""
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None

    def __call__(
        self,
        /,
        *args: Any,
        cores: int | None = None,
        ub_size: int = UB_BYTES,
        output_size: int | Sequence[int] | None = None,
        **keywords: Any,
    ) -> Any:
        """Takes the inputs, then the attributes, and returns the output or a tuple of them.

        `cores` defaults to the NPU's vector cores, or to 64 on the CPU model.
        Raises TypeError for a bad dtype, and ValueError for what the host code rejects.
        """
        return self._caller.call(args, keywords, (cores, ub_size, output_size))

    def plan(
        self,
        /,
        *args: Any,
        cores: int | None = None,
        ub_size: int = UB_BYTES,
        output_size: int | Sequence[int] | None = None,
        **keywords: Any,
    ) -> "operator.Plan":
        """Runs only the shape and tiling functions. An `asc.Spec` may stand for an array."""
        return self._caller.plan(args, keywords, (cores, ub_size, output_size))

    def combination(self, dtypes: Mapping[str, str]) -> tuple[str, ...]:
        """The row of dtypes that a call with these, by tensor, would use. Raises TypeError."""
        return self._caller.combination(dtypes)

    def register_torch(
        self,
        namespace: str,
        *,
        backward: "Operator | None" = None,
        name: str | None = None,
        call: Callable[..., Any] | None = None,
        schema: str | None = None,
    ) -> Any:
        """Makes `torch.ops.<namespace>.<name>`, and returns that `torch.library` custom op.

        `backward` takes the outputs' gradients, and by name any of this operator's arguments and
        outputs; it returns the gradients of the inputs that are floats. For other parameters than
        the operator's, give a `schema` and a function that will `call` the operator.
        """
        own = self.torch_name if name is None else name
        return operator.torch_op.register(self, namespace, backward, own, call, schema)

    @property
    def torch_name(self) -> str:
        return self.snake_name

    def torch_signature(self) -> tuple[Sequence[Input | Attr], Sequence[str], bool]:
        """Its parameters in order, its outputs, and whether a caller gives some of their sizes."""
        takes_sizes = operator.inference.ShapeFunction.of(self).may_be_unknown
        return [*self.inputs, *self.attrs], [each.name for each in self.outputs], takes_sizes

    def files(self) -> dict[str, str]:
        """The stand-alone package, each file's text by its path. Needs no C++ compiler."""
        host = HostFiles(self, self._kernels)
        kernels, cores_meet, has_time_stamps = self._kernels.files()
        files = host.files(cores_meet, has_time_stamps)
        return files | {f"op_kernel/{name}": text for name, text in kernels.items()}

    def host_files(self) -> dict[str, str]:
        """The package without the headers of its specialisations."""
        files = self.files().items()
        return {name: text for name, text in files if not name.startswith("op_kernel/kernels/")}

    def kernel_files(
        self, *dtypes: Any, key: int | None = None, absent: Collection[str] = ()
    ) -> dict[str, str]:
        """The header of one specialisation. Give one dtype for all tensors, or one for each."""
        row = tuple(map(dtype_name, dtypes)) * (len(self.tensors) if len(dtypes) == 1 else 1)
        key = next(iter(self.keys)) if key is None else key
        if row not in self.combinations:
            raise TypeError(f"{self.name} does not take ({', '.join(row)})")
        if key not in self.keys or not set(absent) <= set(self.optional):
            raise ValueError(
                f"{self.name} has the keys {list(self.keys)} and optional inputs {self.optional}"
            )
        variant = self._kernels.variant(row, key, absent)
        name, text = self._kernels.header(variant, self._kernels.code(variant))
        return {f"op_kernel/{name}": text}

    def ir_files(self, passes: Sequence[str]) -> dict[str, str]:
        """Each specialisation's IR after the named passes."""
        kernels = self._kernels
        return {
            f"{kernels.name_of(variant)}.mlir": print_module(kernels.module(variant, passes))
            for variant in kernels.all_variants()
        }

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """By its name in the module that declares it, as a function is."""
        name = next((name for name, each in self.declared_in.items() if each is self), None)
        if name is None:
            raise TypeError(f"cannot pickle {self.name}; declare it at the top of a module")
        return pkgutil.resolve_name, (f"{self.declared_in['__name__']}:{name}",)

    def __repr__(self) -> str:
        return f"<operator {self.name}>"
