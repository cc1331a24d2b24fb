"""Which names each `if` and loop assigns, and which of those anything reads afterwards."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Names = frozenset[str]
NONE: Names = frozenset()

CONSTRUCTS = (ast.If, ast.For, ast.While)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# Their bodies may run at any later time.
_DEFERRED = (*_DEFINITIONS, ast.Lambda, ast.GeneratorExp)
_NO_USAGES: Mapping[ast.AST, Any] = {}


class Site:
    """What tracing needs to know about one `if` or loop."""

    def __init__(self, node: ast.stmt) -> None:
        self.node = node
        self.assigned = NONE
        # Every name and attribute that it mentions.
        self.mentioned = NONE
        self.live_in = self.live_out = NONE
        # Live at the top of each iteration, or at the top of the else branch.
        self.live_inside = NONE
        self.jumps: set[type[ast.stmt]] = set()
        # Whether one run of its body may do less than another.
        self.steps_differ = False
        # The names that code inside its function may read or write at any time.
        self.captured = NONE
        # Whether the test of an `if` assigns a name.
        self.has_walrus = False

    def continues(self, outer: "Site") -> bool:
        """Whether it is an `elif` of `outer` that needs no Python state watched anew."""
        return (
            getattr(outer.node, "orelse", None) == [self.node]
            and not self.has_walrus
            and self.captured.isdisjoint(outer.assigned - self.assigned)
        )

    @property
    def rebound(self) -> list[str]:
        """The names that take a new value where paths part or meet."""
        return sorted(self.assigned & (self.live_out | self.live_inside))


def bound_names(target: ast.AST) -> Iterator[str]:
    if isinstance(target, ast.Name):
        yield target.id
    elif isinstance(target, ast.Tuple | ast.List | ast.Starred):
        for part in ast.iter_child_nodes(target):
            yield from bound_names(part)


def own_jumps(body: Sequence[ast.AST]) -> Iterator[ast.stmt]:
    """The jumps that leave these statements."""
    pending = list(body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Break | ast.Continue | ast.Return | ast.Raise):
            yield node
        elif isinstance(node, ast.For | ast.While):
            yield from (jump for jump in own_jumps(node.body) if isinstance(jump, ast.Return))
            pending += node.orelse
        elif isinstance(node, ast.If | ast.With | ast.Match | ast.match_case):
            for field in ("body", "orelse", "cases"):
                pending += getattr(node, field, ())


def assigned_inside(nodes: Sequence[ast.AST], skipped: Any = (*_DEFINITIONS, ast.Lambda)) -> Names:
    """The names that `:=` assigns; by default only in the scope that the nodes stand in."""
    found, pending = set(), list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.NamedExpr):
            found.add(node.target.id)
        if not isinstance(node, skipped):
            pending += ast.iter_child_nodes(node)
    return frozenset(found)


def assigned_when(node: ast.AST, outcome: bool | None) -> Names:
    """The names that `:=` has surely assigned when an expression is true, false, or either."""
    match node:
        case ast.UnaryOp(ast.Not(), operand) if outcome is not None:
            return assigned_when(operand, not outcome)
        case ast.NamedExpr(target, value):
            return assigned_when(value, outcome) | {target.id}
        case ast.BoolOp(operator, values):
            goes_on, before, ends = isinstance(operator, ast.And), NONE, []
            for value in values:
                if outcome is not goes_on or value is values[-1]:
                    stop = outcome if value is values[-1] else not goes_on
                    ends.append(before | assigned_when(value, stop))
                before |= assigned_when(value, goes_on)
            return frozenset.intersection(*ends)
        case ast.IfExp(test, body, orelse):
            if_true = assigned_when(test, True) | assigned_when(body, outcome)
            return if_true & (assigned_when(test, False) | assigned_when(orelse, outcome))
        case ast.Compare(left, _, comparators):
            parts: Any = [left, *(comparators if outcome else comparators[:1])]
        case ast.Lambda() | ast.GeneratorExp() | ast.ListComp() | ast.SetComp() | ast.DictComp():
            parts = []
        case _:
            parts = ast.iter_child_nodes(node)
    return NONE.union(*[assigned_when(part, None) for part in parts])


class _Usage:
    """The names that a piece of code reads, may write, and mentions as attributes."""

    def __init__(
        self, *nodes: ast.AST | None, known: "Mapping[ast.AST, _Usage]" = _NO_USAGES
    ) -> None:
        """`known` spares walking the rest of an `elif` chain again for each of its arms."""
        self.reads: set[str] = set()
        self.writes: set[str] = set()
        self.attributes: set[str] = set()
        self.captured: set[str] = set()
        self.choices = 0
        pending: list[Any] = [node for node in nodes if node is not None]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.Name):
                if not isinstance(node.ctx, ast.Store):
                    self.reads.add(node.id)
                if not isinstance(node.ctx, ast.Load):
                    self.writes.add(node.id)
            elif isinstance(node, ast.Attribute):
                self.attributes.add(node.attr)
                pending.append(node.value)
            elif isinstance(node, ast.Call):
                pending += [node.func, *node.args, *node.keywords]
            elif isinstance(node, _DEFERRED):
                inner = _Usage.inside(node)
                self.reads |= inner.reads
                self.captured |= inner.reads
                self.attributes |= inner.attributes
                if isinstance(node, _DEFINITIONS):
                    self.writes.add(node.name)
                elif isinstance(node, ast.GeneratorExp):
                    self.writes |= inner.writes
            elif node in known or isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp):
                inner = known.get(node) or _Usage.inside(node)
                self.reads |= inner.reads
                self.writes |= inner.writes
                self.attributes |= inner.attributes
                self.captured |= inner.captured
                self.choices += inner.choices
            elif isinstance(node, ast.comprehension):
                self.choices += 1
                pending += [node.iter, *node.ifs]
            elif not isinstance(node, ast.Constant):
                self._note(node)
                pending += ast.iter_child_nodes(node)

    @classmethod
    def inside(cls, node: ast.AST) -> "_Usage":
        """A comprehension's variables are its own, except in its first iterable."""
        inner = cls(*ast.iter_child_nodes(node))
        if loops := getattr(node, "generators", None):
            own = {name for loop in loops for name in bound_names(loop.target)}
            own -= cls(loops[0].iter).reads
            inner.reads -= own
            inner.captured -= own
        return inner

    def _note(self, node: ast.AST) -> None:
        if isinstance(node, (*CONSTRUCTS, ast.IfExp, ast.BoolOp, ast.Match)):
            self.choices += 1
        elif isinstance(node, ast.AugAssign):
            self.reads.update(bound_names(node.target))
        elif isinstance(node, ast.alias):
            self.writes.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.MatchAs | ast.MatchStar) and node.name:
            self.writes.add(node.name)


def analyse(function: ast.FunctionDef) -> dict[ast.stmt, Site]:
    analysis = _Analysis(function)
    if any(isinstance(node, (*CONSTRUCTS, ast.With, ast.Match)) for node in function.body):
        analysis.block(function.body, NONE, NONE, NONE)
        captured = frozenset(_Usage(*function.body, known=analysis.usages).captured)
        for site in analysis.sites.values():
            site.captured = captured
            site.live_in |= captured
            site.live_inside |= captured
            site.live_out |= captured
    return analysis.sites


class _Analysis:
    def __init__(self, function: ast.FunctionDef) -> None:
        self.sites: dict[ast.stmt, Site] = {}
        self.usages: dict[ast.AST, _Usage] = {}
        self.exposed: dict[ast.AST, Names] = {}
        self.foreign = {
            name
            for node in function.body
            if isinstance(node, ast.Global | ast.Nonlocal)
            for name in node.names
        }

    def usage(self, node: ast.AST) -> _Usage:
        if node not in self.usages:
            self.usages[node] = _Usage(node, known=self.usages)
        return self.usages[node]

    def block(
        self, body: Sequence[ast.stmt], live: Names, broken: Names, continued: Names
    ) -> Names:
        """The names live before `body`, from those live after it and at its jumps' targets."""
        for node in reversed(body):
            live = self.statement(node, live, broken, continued)
        return live

    def statement(self, node: ast.stmt, live: Names, broken: Names, continued: Names) -> Names:
        if isinstance(node, ast.Break | ast.Continue):
            return broken if isinstance(node, ast.Break) else continued
        if isinstance(node, ast.If):
            inside = self.block(node.orelse, live, broken, continued)
            before = self.block(node.body, live, broken, continued) | inside
            return self.record(node, before | self.usage(node.test).reads, inside, live)
        if isinstance(node, ast.For | ast.While):
            return self.loop(node, live)
        usage = self.usage(node)
        if isinstance(node, ast.With | ast.Match):
            bodies = [node.body] if isinstance(node, ast.With) else [c.body for c in node.cases]
            return live.union(
                usage.reads, *[self.block(b, live, broken, continued) for b in bodies]
            )
        if isinstance(node, ast.Return):
            return frozenset(usage.reads)
        if isinstance(node, ast.Assign):
            live = live.difference(*map(bound_names, node.targets))
        elif isinstance(node, ast.AnnAssign) and node.value is not None:
            live = live.difference(bound_names(node.target))
        return live if usage.reads <= live else live | usage.reads

    def loop(self, node: ast.For | ast.While, live: Names) -> Names:
        targets = set(bound_names(node.target)) if isinstance(node, ast.For) else set()
        header = self.usage(node.iter if isinstance(node, ast.For) else node.test)
        if node not in self.exposed:
            self.exposed[node] = self.block(node.body, NONE, NONE, NONE) - targets
        tested = header.reads if isinstance(node, ast.While) else NONE
        again = live | self.exposed[node] | tested
        # What an iteration may read, or pass on unwritten, and so takes from the one before.
        inside = (self.block(node.body, again, live, again) - targets) | tested
        if isinstance(node, ast.While) and getattr(node.test, "value", None) is not True:
            inside |= live
        return self.record(node, inside | live | header.reads, inside, live)

    def record(self, node: ast.stmt, before: Names, inside: Names, after: Names) -> Names:
        if node not in self.sites:
            site = self.sites[node] = Site(node)
            usage = self.usage(node)
            site.assigned = frozenset(usage.writes - self.foreign)
            site.mentioned = frozenset(usage.reads | usage.writes | usage.attributes)
            site.has_walrus = isinstance(node, ast.If) and bool(self.usage(node.test).writes)
            site.steps_differ = usage.choices > 1
            site.jumps = {type(jump) for jump in own_jumps(getattr(node, "body", ()))}
        site = self.sites[node]
        site.live_in, site.live_inside, site.live_out = before, inside, after
        return before
