"""`@asc.autotune`: compiles a kernel with each of some configs, and launches the fastest."""

import functools
import sys
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from ascpy import runtime
from ascpy.diagnostics import CompileError, listing
from ascpy.frontend.compiled import CompiledKernel
from ascpy.frontend.decorators import JitFunction
from ascpy.frontend.source import definition_position
from ascpy.frontend.tuning_cache import Choice, StoredChoices
from ascpy.language.builder import tracing
from ascpy.language.traced import plain
from ascpy.runtime.arguments import array_dtype
from ascpy.runtime.faults import BuildError
from ascpy.runtime.untraced import untraced

Config = Mapping[str, Any]

# A search shows its progress once it has taken this long.
_QUIET_SECONDS = 2.0
_MAX_KEPT = 4096


class Trial(NamedTuple):
    """What came of one config: its microseconds, or the reason why it was skipped."""

    config: Config
    time_us: float | None
    reason: str = ""


class Autotuned(JitFunction):
    """`best_config` and `trials` are those of the latest launch; None and () before the first."""

    __slots__ = ("_chosen", "_configs", "_key", "best_config", "trials")

    def __init__(self, kernel: JitFunction, configs: Sequence[Config], key: Sequence[str]) -> None:
        super().__init__(kernel.source.function, kernel.default_dtype, **kernel.default_options)
        self._configs, self._key = _checked_configs(kernel, configs), _checked_key(kernel, key)
        if tuned := [name for name in self._key if name in self.tuned]:
            raise ValueError(f"{listing(tuned, 'and')} cannot be both in `key` and in a config")
        self._chosen: dict[Hashable, tuple[Config, tuple[Trial, ...]]] = {}
        self.best_config: Config | None = None
        self.trials: tuple[Trial, ...] = ()

    @property
    def tuned(self) -> list[str]:
        """The parameters that the configs set."""
        return list(dict.fromkeys(name for config in self._configs for name in config))

    def stored(self) -> list[tuple[Choice, Config]]:
        """What earlier searches chose for this source, and for which launches."""
        choices = StoredChoices(self, self._configs).all()
        return [(choice, self._configs[choice.best]) for choice in choices]

    def __getitem__(self, grid: Any) -> Any:
        """`grid` may also be a function from a config to the cores."""
        if tracing():
            return super().__getitem__(grid)
        return functools.partial(self._launch, grid)

    def _launch_with(self, grid: Any, config: Config, /, *args: Any, **keywords: Any) -> None:
        cores = grid(dict(config)) if callable(grid) else grid
        super().__getitem__(cores)(*args, **keywords, **config)

    @untraced
    def _launch(self, grid: Any, /, *args: Any, **keywords: Any) -> None:
        given = self._bound(args, keywords)
        device = runtime.device_for({n: v for n, v in given.items() if _is_array(v)})
        grids = [grid(dict(config)) for config in self._configs] if callable(grid) else [grid]
        cores = [each[0] if isinstance(each, tuple) and each else each for each in grids]
        launch = self._described(given), ", ".join(map(str, cores))
        key = *launch, device and device.name
        if key not in self._chosen:
            if len(self._chosen) >= _MAX_KEPT:
                self._chosen.clear()
            self._chosen[key] = self._choose(grid, args, keywords, device, *launch)
        config, self.trials = self._chosen[key]
        self.best_config = dict(config)
        self._launch_with(grid, config, *args, **keywords)

    def compile(self, *args: Any, **keywords: Any) -> CompiledKernel:
        """With `best_config`, for the parameters that the arguments leave out."""
        given = self.signature.bind_partial(*args).arguments.keys() | keywords.keys()
        chosen = {n: value for n, value in (self.best_config or {}).items() if n not in given}
        return super().compile(*args, **keywords, **chosen)

    def _bound(self, args: Any, keywords: Any) -> dict[str, Any]:
        try:
            given = self.signature.bind_partial(
                *args, **{name: keywords[name] for name in keywords if name in self.parameters}
            )
        except TypeError as error:
            raise TypeError(f"{self.name}({', '.join(self.parameters)}): {error}") from None
        if taken := [name for name in self.tuned if name in given.arguments]:
            raise TypeError(f"{self.name} tunes {listing(taken, 'and')}, so a launch leaves it out")
        given.apply_defaults()
        return {name: value for name, value in given.arguments.items() if name not in self.tuned}

    def _described(self, given: Mapping[str, Any]) -> tuple[tuple[str, str], ...]:
        """The key's values, and whatever else a kernel is compiled for."""
        found = []
        for name, value in given.items():
            if _is_array(value):
                arrays = value if isinstance(value, list | tuple) else [value]
                shapes = [list(each.shape) for each in arrays if name in self._key]
                found.append((name, f"{array_dtype(arrays[0])}{''.join(map(str, shapes))}"))
            elif name in self._key or value is None or self.parameters[name].role == "constant":
                found.append((name, repr(plain(value))))
        return tuple(found)

    def _choose(
        self, grid: Any, args: Any, keywords: Any, device: Any, arguments: Any, cores: str
    ) -> tuple[Config, tuple[Trial, ...]]:
        store, chip = StoredChoices(self, self._configs), device.name if device else "the CPU model"
        if (choice := store.find(dict(arguments), cores, chip)) is None:
            trials = self._search(grid, args, keywords, device)
            times = [trial.time_us for trial in trials]
            if not (timed := [n for n, found in enumerate(times) if found is not None]):
                raise CompileError(
                    f"no config of {self.name} compiles:\n"
                    + "\n".join(f"{dict(trial.config)}: {trial.reason}" for trial in trials),
                    "correct the kernel, or add a config that suits it",
                    definition_position(self.source.function),
                )
            best = min(timed, key=lambda n: times[n] or 0)
            reasons = [trial.reason for trial in trials]
            store.add(choice := Choice(dict(arguments), cores, chip, best, times, reasons))
        trials = tuple(map(Trial, self._configs, choice.times_us, choice.reasons))
        return self._configs[choice.best], trials

    def _search(self, grid: Any, args: Any, keywords: Any, device: Any) -> tuple[Trial, ...]:
        began, trials = time.monotonic(), list[Trial]()
        for config in self._configs:
            launch = functools.partial(self._launch_with, grid, config)
            try:
                trials.append(Trial(config, runtime.trial_time_us(launch, args, keywords, device)))
            except (CompileError, BuildError) as error:
                trials.append(Trial(config, None, str(error)))
            except Exception as error:
                error.add_note(f"while trying {self.name} with {dict(config)}")
                raise
            if time.monotonic() - began > _QUIET_SECONDS:
                found = trials[-1].time_us
                outcome = "does not compile" if found is None else f"{found:.2f} µs"
                counted = f"[{len(trials)}/{len(self._configs)}]"
                print(f"tuning {self.name} {counted} {dict(config)}: {outcome}", file=sys.stderr)
        return tuple(trials)


def _is_array(value: Any) -> bool:
    member = value[0] if isinstance(value, list | tuple) and value else value
    return array_dtype(member) is not None


def _checked_configs(kernel: JitFunction, configs: Sequence[Config]) -> list[Config]:
    if not isinstance(configs, list | tuple) or not all(isinstance(c, Mapping) for c in configs):
        raise TypeError("configs must be a list of dicts, as in [{'rows': 8}, {'rows': 16}]")
    if not configs:
        raise ValueError(f"{kernel.name} needs at least one config")
    constants = [name for name, each in kernel.parameters.items() if each.role == "constant"]
    for config in configs:
        if unknown := [name for name in config if name not in constants]:
            has = f"it has {listing(constants, 'and')}" if constants else "it has none"
            raise ValueError(
                f"{unknown[0]!r} is no asc.ConstExpr parameter of {kernel.name}; {has}"
            )
        for name in {name for other in configs for name in other}.difference(config):
            if name in constants and not kernel.parameters[name].has_default:
                raise ValueError(f"{dict(config)} must set {name}, which has no default")
    return [*map(dict, configs)]


def _checked_key(kernel: JitFunction, key: Sequence[str]) -> list[str]:
    if not isinstance(key, list | tuple):
        raise TypeError(f"key must be a list of parameters' names, not {key!r}")
    if unknown := [name for name in key if name not in kernel.parameters]:
        has = listing(kernel.parameters, "and")
        raise ValueError(f"{kernel.name} has no parameter {unknown[0]!r} for `key`; it has {has}")
    return list(key)


def autotune(
    configs: Sequence[Config], key: Sequence[str] = ()
) -> Callable[[JitFunction], Autotuned]:
    """Above `@asc.jit`, has each launch take the config that is fastest for it.

    A config sets `ConstExpr` parameters. The search runs again for other values of the parameters
    that `key` names, or for other shapes where those are arrays, and for other dtypes or cores.
    """

    def tuned(kernel: JitFunction) -> Autotuned:
        if type(kernel) is not JitFunction:
            raise TypeError(f"@asc.autotune goes directly above @asc.jit, and this is {kernel!r}")
        return Autotuned(kernel, configs, key)

    return tuned
