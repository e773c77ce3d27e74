"""Inputs for scale.py. Each grows along one axis, and its answers follow from how it is built."""

import json
import random
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Input:
    """The root module is `M.tla`. `facts` are the answers, by the names that the rows of scale.py use."""

    size: str
    files: dict[str, str]
    facts: dict[str, object] = field(default_factory=dict)


def module(body: str, name: str = "M", extends: str = "Integers, Sequences, FiniteSets, TLC") -> str:
    return f"---- MODULE {name} ----\nEXTENDS {extends}\n{body.strip()}\n====\n"


def bullets(bullet: str, items: Iterable[str]) -> str:
    return "".join(f"\n  {bullet} {item}" for item in items)


def conjunction(items: Iterable[str]) -> str:
    return bullets("/\\", items)


def disjunction(items: Iterable[str]) -> str:
    return bullets("\\/", items)


def log(entries: Iterable[object]) -> str:
    return "".join(json.dumps(entry) + "\n" for entry in entries)


LEVELS = r"""
CONSTANT Node
VARIABLES level, marked
TypeOK == level \in [Node -> 0..3] /\ marked \subseteq Node
Init == level = [n \in Node |-> 0] /\ marked = {}
Raise(n) == level' = [level EXCEPT ![n] = (@ + 1) % 4] /\ UNCHANGED marked
Mark(n) == marked' = (IF n \in marked THEN marked \ {n} ELSE marked \cup {n}) /\ UNCHANGED level
Next == \E n \in Node : Raise(n) \/ Mark(n)
Limit0 == 3
"""
LEVELS_CFG = "INIT Init NEXT Next CONSTANT Node = {n1, n2, n3} INVARIANT Safe\n"
LEVELS_STATES = 4**3 * 2**3


def rules(count: int) -> tuple[list[str], int]:
    """Blocks of ten lines over LEVELS, each with a rule that its types imply; and the value of the last limit."""
    chance, limits, blocks = random.Random(1), [3], []
    for i in range(1, count + 1):
        earlier, more = chance.randrange(i), chance.randint(1, 3)
        limits.append(limits[earlier] + more)
        blocks.append(rf"""
(* Rule {i} bounds a weight by a limit that an earlier one gives. *)
Limit{i} == Limit{earlier} + {more}
Weight{i}(r) ==
  LET bonus == IF r.marked THEN {more} ELSE 0
  IN CASE r.level = {chance.randrange(4)} -> bonus [] OTHER -> r.level + bonus
Rule{i} == \A n \in Node :
  /\ Weight{i}([level |-> level[n], marked |-> n \in marked]) <= Limit{i}
  /\ Cardinality({{m \in marked : level[m] > level[n]}}) < Limit{i} + {i}
LEMMA Fact{i} == Limit{i} > Limit{earlier} OBVIOUS""")
    return blocks, limits[-1]


def long_spec(scale: int) -> Input:
    blocks, last_limit = rules(200 * scale)
    text = module(LEVELS + "".join(blocks) + "\nSafe ==" + conjunction(f"Rule{i + 1}" for i in range(len(blocks))))
    files = {"M.tla": text, "M.cfg": LEVELS_CFG, "Misspelt.tla": text.replace("<= Limit", "<= Limti")}
    files["Misspelt.tla"] = files["Misspelt.tla"].replace("MODULE M ", "MODULE Misspelt ")
    facts = {"states": LEVELS_STATES, "expression": f"Limit{len(blocks)}", "value": last_limit}
    return Input(f"{2000 * scale:,} lines", files, facts)


def many_modules(scale: int) -> Input:
    """Each module extends the two before it, and the root instantiates the last."""
    blocks, _ = rules(100 * scale)
    count = 20 * scale
    files = {"Part0.tla": module(LEVELS + "Safe0 == TRUE", "Part0"), "M.cfg": LEVELS_CFG}
    for i in range(1, count + 1):
        safe = conjunction([f"Safe{i - 1}", *(f"Rule{5 * i - j}" for j in range(5))])
        body = "".join(blocks[5 * i - 5 : 5 * i]) + f"\nSafe{i} =={safe}"
        files[f"Part{i}.tla"] = module(body, f"Part{i}", ", ".join(f"Part{j}" for j in range(max(0, i - 2), i)))
    root = f"CONSTANT Node\nVARIABLES height, marked\nP == INSTANCE Part{count} WITH level <- height\n"
    files["M.tla"] = module(root + f"TypeOK == P!TypeOK\nInit == P!Init\nNext == P!Next\nSafe == P!Safe{count}")
    return Input(f"{count:,} modules", files, {"states": LEVELS_STATES})


def many_actions(scale: int) -> Input:
    """Three processes take turns at a long critical section, each step of which may move a counter."""
    count, chance = 50 * scale, random.Random(2)
    labels = [f"s{i}" for i in range(1, count - 1)]
    steps = [
        rf"""Step{i}(p) ==
  /\ pc[p] = "s{i}"
  /\ pc' = [pc EXCEPT ![p] = "s{i + 1}"]
  /\ count' \in {{count, (count + {chance.choice([1, 3, 7, 9])}) % 20}}
  /\ UNCHANGED owner
"""
        for i in range(1, count - 1)
    ]
    labels.append(f"s{count - 1}")
    actions = ["Acquire", *(f"Step{i}" for i in range(1, count - 1)), "Release"]
    body = rf"""
CONSTANTS Proc, None
VARIABLES pc, owner, count
vars == <<pc, owner, count>>
Label == {{"idle", {", ".join(map(json.dumps, labels))}}}
TypeOK == pc \in [Proc -> Label] /\ owner \in Proc \cup {{None}} /\ count \in 0..19
Init == pc = [p \in Proc |-> "idle"] /\ owner = None /\ count = 0
Acquire(p) == owner = None /\ owner' = p /\ pc' = [pc EXCEPT ![p] = "s1"] /\ UNCHANGED count
Release(p) == pc[p] = "{labels[-1]}" /\ owner' = None /\ pc' = [pc EXCEPT ![p] = "idle"] /\ UNCHANGED count
{"".join(steps)}
Next == \E p \in Proc :{disjunction(f"{action}(p)" for action in actions)}
Fair == \A p \in Proc :{conjunction(f"WF_vars({action}(p))" for action in actions)}
Spec == Init /\ [][Next]_vars /\ Fair
Weak == \A p, q \in Proc : pc[p] # "idle" /\ pc[q] # "idle" => p = q
Safe == Weak /\ \A p \in Proc : pc[p] # "idle" => owner = p
Live == []<>(owner = None)
"""
    constants = "CONSTANTS Proc = {p1, p2, p3} None = None\n"
    walk = [("p1", "idle")] + [
        (f"p{lap % 3 + 1}", label) for lap in range(1000 // count) for label in [*labels, "idle"]
    ]
    files = {
        "M.tla": module(body),
        "M.cfg": constants + "INIT Init NEXT Next INVARIANT Safe\n",
        "Live.cfg": constants + "SPECIFICATION Spec PROPERTY Live\n",
        "log.ndjson": log({"state": {"pc": {"#part": {process: label}}, "count": 0}} for process, label in walk),
    }
    return Input(f"{count:,} actions", files, {"states": 20 * (1 + 3 * len(labels)), "lines": len(walk)})


# A type, its two values that are used, and those in JSON.
KINDS: list[tuple[str, str, str, object, object]] = [
    ("BOOLEAN", "FALSE", "TRUE", False, True),
    ("0..3", "0", "2", 0, 2),
    ('{"off", "on", "lost"}', '"off"', '"on"', "off", "on"),
    ("SUBSET Node", "{}", "Node", [], ["n1", "n2"]),
    (
        "[Node -> BOOLEAN]",
        r"[n \in Node |-> FALSE]",
        r"[n \in Node |-> TRUE]",
        {"n1": False, "n2": False},
        {"n1": True, "n2": True},
    ),
]


def many_variables(scale: int) -> Input:
    """A clock, and five groups of switches. A step flips one group, in which each variable copies from the one before it."""
    count, chance = 20 * scale, random.Random(3)
    kinds = [KINDS[(i // 5 + i) % len(KINDS)] for i in range(count)]
    groups = [range(group, count, 5) for group in range(5)]

    def is_on(i: int) -> str:
        return f"(v{i} = {kinds[i][2]})"

    def agree(i: int, j: int) -> str:
        return f"{is_on(i)} <=> {is_on(j)}"

    parts: list[str] = []
    for g, group in enumerate(groups):
        flips = [f"v{i}' = IF {is_on(max(g, i - 5))} THEN {kinds[i][1]} ELSE {kinds[i][2]}" for i in group]
        others = ", ".join(f"group{other}" for other in range(5) if other != g)
        parts.insert(0, f"group{g} == <<{', '.join(f'v{i}' for i in group)}>>\n")
        parts.append(f"Flip{g} =={conjunction([*flips, f'UNCHANGED <<clock, {others}>>'])}\n")
    types = conjunction(rf"v{i} \in {kind[0]}" for i, kind in enumerate(kinds))
    body = f"""
CONSTANT Node
VARIABLES clock, {", ".join(f"v{i}" for i in range(count))}
TypeOK ==
  /\\ clock \\in 0..31{types}
Init ==
  /\\ clock = 0{conjunction(f"v{i} = {kind[1]}" for i, kind in enumerate(kinds))}
{"".join(parts)}
Tick == clock' = (clock + 1) % 32 /\\ UNCHANGED <<group0, group1, group2, group3, group4>>
Next ==
  \\/ Tick{disjunction(f"Flip{g}" for g in range(5))}
Weak =={conjunction(agree(group[0], group[-1]) for group in groups)}
Safe =={conjunction(agree(i - 5, i) for i in range(5, count))}
"""
    on, entries = [False] * 5, []
    for g in chance.choices(range(5), k=1000):
        on[g] = not on[g]
        entries.append({"state": {f"v{i}": kind[4] if on[i % 5] else kind[3] for i, kind in enumerate(kinds)}})
    entries.insert(0, {"state": {f"v{i}": kind[3] for i, kind in enumerate(kinds)}})
    cfg = "INIT Init NEXT Next CONSTANT Node = {n1, n2} INVARIANT Safe\n"
    files = {"M.tla": module(body), "M.cfg": cfg, "log.ndjson": log(entries)}
    return Input(f"{count:,} variables", files, {"states": 2**5 * 32, "lines": len(entries)})


def long_trace(scale: int) -> Input:
    """One behaviour, which breaks `Safe` in its last state and then starts again."""
    steps = 1000 * scale
    body = rf"""
VARIABLES clock, window, table
vars == <<clock, window, table>>
Fresh == [k \in {{"a", "b", "c"}} |-> [seen |-> 0, odd |-> FALSE]]
Init == clock = 0 /\ window = <<>> /\ table = Fresh
Tick(k) ==
  /\ clock < {steps} /\ k = <<"a", "b", "c">>[(clock % 3) + 1]
  /\ clock' = clock + 1
  /\ window' = Append(IF Len(window) < 4 THEN window ELSE Tail(window), clock)
  /\ table' = [table EXCEPT ![k] = [seen |-> clock, odd |-> ~@.odd]]
Reset == clock = {steps} /\ clock' = 0 /\ window' = <<>> /\ table' = Fresh
Next == Reset \/ \E k \in DOMAIN Fresh : Tick(k)
Spec == Init /\ [][Next]_vars /\ WF_vars(Next)
Safe == clock < {steps}
Live == <>[](clock > 0)
"""
    files = {
        "M.tla": module(body),
        "M.cfg": "SPECIFICATION Spec INVARIANT Safe\n",
        "Live.cfg": "SPECIFICATION Spec PROPERTY Live\n",
        "Plain.cfg": "SPECIFICATION Spec\n",
    }
    return Input(f"{steps:,} steps", files, {"states": steps + 1, "depth": 2 * steps})


def long_log(scale: int) -> Input:
    """A queue of messages that are all different."""
    body = r"""
VARIABLES queue, sent
Init == queue = <<>> /\ sent = 0
Put(id) == Len(queue) < 8 /\ id = sent + 1 /\ sent' = id /\ queue' = Append(queue, [id |-> id, urgent |-> id % 3 = 0])
Take == queue # <<>> /\ queue' = Tail(queue) /\ UNCHANGED sent
Next == Take \/ \E id \in Nat : Put(id)
"""
    chance, sent = random.Random(4), 0
    queue: list[object] = []
    entries: list[dict[str, object]] = []
    for _ in range(20_000 * scale):
        if len(queue) < 8 and (not queue or chance.random() < 0.5):
            sent += 1
            queue = [*queue, {"id": sent, "urgent": sent % 3 == 0}]
            entries.append({"action": "Put", "args": [sent], "state": {"queue": queue}})
        else:
            queue = queue[1:]
            entries.append({"action": "Take", "state": {"queue": queue}})
    files = {
        "M.tla": module(body),
        "M.cfg": "INIT Init NEXT Next\n",
        "log.ndjson": log(entries),
        "puts.ndjson": log({"action": "Put", "args": [i + 1]} for i in range(sent)),
        "wrong.ndjson": log([*entries[:-1], {"action": "Put", "args": [0]}]),
    }
    return Input(f"{len(entries):,} log lines", files, {"lines": len(entries), "puts": sent})


def long_algorithm(scale: int) -> Input:
    """PlusCal: a long loop with branches, a macro and calls. With one process, each label runs once."""
    count = 50 * scale
    forms = [
        "x := (x + {i}) % 5;",
        "if (x > 2) {{ y := x }} else {{ y := 0; z := {i} % 3 }};",
        "Swap(x, y);",
        "with (w = {i} % 4) {{ z := w }};",
        "call Note({i} % 2);",
    ]
    lines = "\n".join(f"    l{i}: {forms[i % len(forms)].format(i=i)}" for i in range(count))
    body = f"""
CONSTANT N
(* --algorithm M {{
  variables x = 0, y = 0, z = 0;
  macro Swap(a, b) {{ a := b || b := a }}
  procedure Note(n = 0) {{ note: z := n; return }}
  process (P \\in 1..N) {{
{lines}
  }}
}} *)
\\* BEGIN TRANSLATION
\\* END TRANSLATION
Safe == x < 5
"""
    files = {"M.tla": module(body), "M.cfg": "SPECIFICATION Spec CONSTANT N = 1 INVARIANT Safe\n"}
    return Input(f"{count:,} labels", files, {"states": count + count // len(forms) + 1, "label": f"l{count - 1}"})


def large_value(scale: int) -> Input:
    count = 20_000 * scale
    expression = rf"{{[key |-> (i * 7919) % {count}, tags |-> {{i % 3, 5}}] : i \in 1..{count}}}"
    return Input(f"{count:,} records", {}, {"expression": expression, "records": count})


def long_session(scale: int) -> Input:
    """Input for the REPL: each definition uses an earlier one, and is then evaluated."""
    chance, values, lines = random.Random(5), [0], ["D0 == 0"]
    for i in range(1, 50 * scale):
        earlier = chance.randrange(i)
        values.append(values[earlier] + i)
        lines += [f"D{i} == D{earlier} + {i}", f"D{i}"]
    facts: dict[str, object] = {"values": "".join(f"{value}\n" for value in values[1:])}
    return Input(f"{100 * scale:,} inputs", {"input.txt": "\n".join(lines) + "\n"}, facts)


def eight_nodes(scale: int) -> Input:
    """Each node points at any node. Up to renaming there are 951 such maps on eight nodes, with many automorphisms."""
    body = rf"""
CONSTANT Node
VARIABLES next, round
Init == next = [n \in Node |-> n] /\ round = 1
Point(n, m) == next' = [next EXCEPT ![n] = m] /\ UNCHANGED round
Advance == round < {scale} /\ round' = round + 1 /\ UNCHANGED next
Next == Advance \/ \E n, m \in Node : Point(n, m)
Symmetry == Permutations(Node)
"""
    cfg = "INIT Init NEXT Next SYMMETRY Symmetry CONSTANT Node = {n1, n2, n3, n4, n5, n6, n7, n8}\n"
    return Input(f"{951 * scale:,} orbits of 8 nodes", {"M.tla": module(body), "M.cfg": cfg}, {"states": 951 * scale})


def large_grammar(scale: int) -> Input:
    """An election, and a grammar in which the few predicates that matter are lost among compounds of them."""
    body = r"""
CONSTANT Node
VARIABLES asked, voted, ballots, votes, leader
TypeOK ==
  /\ asked \subseteq Node /\ voted \subseteq Node /\ leader \subseteq Node
  /\ ballots \subseteq Node \X Node /\ votes \in [Node -> SUBSET Node]
Init == asked = {} /\ voted = {} /\ leader = {} /\ ballots = {} /\ votes = [n \in Node |-> {}]
Won(n) == 2 * Cardinality(votes[n]) > Cardinality(Node)
Ask(n) == asked' = asked \cup {n} /\ UNCHANGED <<voted, ballots, votes, leader>>
Vote(m, n) ==
  /\ n \in asked /\ m \notin voted
  /\ voted' = voted \cup {m} /\ ballots' = ballots \cup {<<m, n>>} /\ UNCHANGED <<asked, votes, leader>>
Count(m, n) ==
  /\ <<m, n>> \in ballots
  /\ votes' = [votes EXCEPT ![n] = @ \cup {m}] /\ UNCHANGED <<asked, voted, ballots, leader>>
Lead(n) == Won(n) /\ leader' = leader \cup {n} /\ UNCHANGED <<asked, voted, ballots, votes>>
Next == \E n \in Node : Ask(n) \/ Lead(n) \/ \E m \in Node : Vote(m, n) \/ Count(m, n)
Weak == \A m, n \in leader : m = n
"""
    atoms = [r"a \in asked", r"a \in voted", r"b \in leader", r"<<a, b>> \in ballots", r"<<a, c>> \in ballots"]
    atoms += [r"a \in votes[b]", "b = c", "Won(b)", "votes[c] = {}", r"c \in voted", r"votes[a] \subseteq asked"]
    chance, predicates = random.Random(6), dict.fromkeys(atoms)
    while len(predicates) < 50 * scale:
        first, second, third = chance.sample(atoms, 3)
        inner, outer = chance.choices(["/\\", "\\/", "=>", "<=>"], k=2)
        predicates[f"(({first}) {inner} ({second})) {outer} ({third})"] = None
    grammar = "TEMPLATE \\A a, b, c \\in Node :" + bullets("", chance.sample(list(predicates), len(predicates)))
    cfg = "INIT Init NEXT Next CONSTANT Node = {n1, n2, n3} INVARIANT Weak\n"
    return Input(
        f"{len(predicates):,} predicates", {"M.tla": module(body), "M.cfg": cfg, "grammar.txt": grammar + "\n"}
    )
