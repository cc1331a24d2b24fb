"""A CANN folder and a torch_npu whose launches run on the CPU model.

It is strict where a device is: a pointer must lie in the current device's memory, and torch's
queued work must have been flushed before a launch.
"""

import ctypes
import functools
import itertools
import json
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from ascpy.dialects.target import KernelType
from ascpy.runtime import backend
from ascpy.runtime.arguments import HostBuffer
from ascpy.runtime.build import cache
from ascpy.runtime.build.toolchain import require_compiler
from ascpy.runtime.cpu import entry
from ascpy.runtime.cpu.model import load_model

VECTOR_CORES = 56
ND = 2
_POINTER = ctypes.c_void_p
_LAUNCH = ctypes.CFUNCTYPE(
    ctypes.c_int, _POINTER, ctypes.c_uint32, ctypes.c_int, _POINTER, ctypes.POINTER(_POINTER)
)


def install_cann(home):
    shutil.copytree(Path(__file__).with_name("mock_cann"), home, dirs_exist_ok=True)
    bisheng = home / "bin" / "bisheng"
    bisheng.parent.mkdir()
    bisheng.write_text(f"#!{sys.executable}\n{(home / 'bisheng.py').read_text()}")
    bisheng.chmod(0o755)
    return home


class Launch(NamedTuple):
    device: int
    cores: int
    ub_bytes: int
    stream: int
    # An address for each pointer, and the bytes of each value.
    values: list


class MockCann:
    """The runtime. `memory` maps each allocation's address to its device, size and owner."""

    def __init__(self, home, monkeypatch):
        self.home, self.memory, self.launches = home, {}, []
        self.current, self.queued, self.status = 0, False, 0
        self._model = load_model(require_compiler())
        self._callback = _LAUNCH(self._launch)
        self._log = home / "commands.jsonl"
        self._log.write_text("")
        monkeypatch.setenv("ASCEND_HOME_PATH", str(home))
        monkeypatch.setenv("MOCK_NPU_CORES", str(VECTOR_CORES))
        monkeypatch.setenv("MOCK_NPU_LAUNCH", str(ctypes.cast(self._callback, _POINTER).value))
        # The model stays in the real cache, and what the mock builds stays out of it.
        real = cache.private_folder
        monkeypatch.setattr(cache, "private_folder", lambda t: home if t == "npu" else real(t))

    @property
    def commands(self):
        return [json.loads(line) for line in self._log.read_text().splitlines()]

    def _launch(self, address, cores, ub_bytes, stream, pointers):
        try:
            assert not self.queued, "the launch overtook torch's queue"
            built = entry._Entry.from_address(address)
            values = [
                _POINTER.from_address(pointer).value
                if parameter.pointer
                else ctypes.string_at(pointer, parameter.bytes)
                for parameter, pointer in zip(
                    built.parameters[: built.count], pointers[: built.count], strict=True
                )
            ]
            self.launches.append(Launch(self.current, cores, ub_bytes, stream, values))
            if not self.status:
                given = [self._buffer(each) if isinstance(each, int) else each for each in values]
                findings = self._model.run(
                    self._program(entry.Entry(address, ())),
                    cores,
                    given,
                    False,
                )
                assert not findings, str(findings[0])
            return self.status
        except AssertionError as error:
            print(error, file=sys.stderr)
            return 507035

    def _program(self, vector):
        place = (ctypes.c_char_p * 4)()
        ctypes.CDLL(None).dladdr(_POINTER(vector.address), place)
        noted = getattr(ctypes.CDLL(place[0].decode()), "MockCube", None)
        if noted is None:
            return entry.Program(KernelType.VECTOR, None, vector)
        noted.restype = ctypes.c_char_p
        qualifier, _, library = noted().decode().partition("|")
        return entry.Program(KernelType(qualifier), self._model.load(Path(library)), vector)

    def _buffer(self, address):
        for start, (device, size, _) in self.memory.items():
            if start <= address < start + size and device == self.current:
                size += start - address
                members = self._members(address, size)
                return HostBuffer("argument", address, size, "uint8", True, None, members)
        raise AssertionError(f"{address:#x} is not in the memory of npu:{self.current}")

    def _members(self, address, size):
        """A table of tensors ends in their addresses, which the model must be told of."""
        words = (ctypes.c_uint64 * (size // 8)).from_address(address)
        pointers = [*itertools.takewhile(self.memory.__contains__, reversed(words))]
        is_table = pointers and words[0] == size - 8 * len(pointers)
        return tuple(map(self._buffer, reversed(pointers))) if is_table else ()


class Stream:
    def __init__(self, mock, device=None):
        self._mock, self.recorded = mock, []
        self.device = SimpleNamespace(type="npu", index=mock.current if device is None else device)

    @property
    def npu_stream(self):
        self.synchronize()
        return id(self)

    def synchronize(self):
        self._mock.queued = False

    def wait_stream(self, other):
        other.synchronize()


class Event:
    """The mock's clock gains 10 us at each launch."""

    def __init__(self, mock, enable_timing=False):
        assert enable_timing
        self._mock, self._is_over = mock, False

    def record(self):
        self._launches = len(self._mock.launches)

    def synchronize(self):
        self._is_over = True

    def elapsed_time(self, end):
        assert end._is_over
        return 0.01 * (end._launches - self._launches)


class MockNpu(MockCann):
    """Two devices, behind the part of torch_npu that ascpy and its tests use."""

    def __init__(self, home, monkeypatch):
        self.torch = torch = pytest.importorskip("torch")
        super().__init__(home, monkeypatch)
        self.chip = "Ascend950PR_9579"
        self.streams = [Stream(self, index) for index in range(2)]
        self._kinds = [_tensor_kind(self, index) for index in range(2)]
        npu = SimpleNamespace(
            is_available=lambda: True,
            device_count=lambda: 2,
            current_device=lambda: self.current,
            current_stream=lambda index=None: self.streams[
                self.current if index is None else index
            ],
            synchronize=lambda index=None: self.streams[0].synchronize(),
            get_device_properties=lambda index: SimpleNamespace(
                name=self.chip, vector_core_num=VECTOR_CORES
            ),
            device=self._device,
            stream=self._stream,
            Stream=functools.partial(Stream, self),
            Event=functools.partial(Event, self),
        )
        module = SimpleNamespace(
            npu=npu, get_npu_format=lambda tensor: tensor.format, npu_format_cast=self._format_cast
        )
        monkeypatch.setitem(sys.modules, "torch_npu", module)
        monkeypatch.setattr(torch, "npu", npu, raising=False)
        monkeypatch.setattr(backend, "_backend", backend.Backend.Model)
        monkeypatch.setattr(backend, "_device", None)
        empty, to = torch.empty, torch.Tensor.to

        def mock_empty(*shape, device=None, **options):
            if not str(device).startswith("npu"):
                return empty(*shape, device=device, **options)
            return self._moved(empty(*shape, **options), device)

        def mock_to(tensor, where, *args, **options):
            if not str(where).startswith("npu"):
                return to(tensor, where, *args, **options)
            return self._moved(tensor, where)

        monkeypatch.setattr(torch, "empty", mock_empty)
        monkeypatch.setattr(torch.Tensor, "to", mock_to)

    def _moved(self, tensor, device):
        index = int(device.partition(":")[2] or self.current)
        return tensor.as_subclass(self._kinds[index]).clone()

    def _format_cast(self, tensor, format):
        # Between formats, the elements move.
        cast = tensor.flip(0) if format != tensor.format else tensor.clone()
        cast.untyped_storage().format = format
        return cast

    @contextmanager
    def _device(self, index):
        before, self.current = self.current, index
        try:
            yield
        finally:
            self.current = before

    @contextmanager
    def _stream(self, stream):
        index = stream.device.index
        before, self.streams[index] = self.streams[index], stream
        try:
            yield
        finally:
            self.streams[index] = before


def _tensor_kind(mock, index):
    tensor_class = mock.torch.Tensor

    class NpuTensor(tensor_class):
        device = SimpleNamespace(type="npu", index=index)

        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            result = super().__torch_function__(function, types, args, kwargs)
            if isinstance(result, cls):
                mock.queued = True
                storage = result.untyped_storage()
                if function is not tensor_class.copy_:
                    mock.memory[storage.data_ptr()] = index, storage.nbytes(), storage
            return result

        @property
        def format(self):
            return getattr(self.untyped_storage(), "format", ND)

        def cpu(self):
            with mock.torch._C.DisableTorchFunctionSubclass():
                return self.clone()

        def numpy(self, force=False):
            assert force, "an NPU tensor has no NumPy view"
            return self.cpu().numpy(force=True)

        def record_stream(self, stream):
            stream.recorded.append(self)

    return NpuTensor
