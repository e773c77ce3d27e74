---- MODULE Braces ----
EXTENDS Integers, Sequences, TLC
(* --fair algorithm Braces {
  variables total = 0, marks = [i \in 1..2 |-> [on |-> FALSE]], pick \in {1, 2};
  define { Room == total < 3 }
  macro Add(amount) { await Room; total := total + amount }
  procedure Mark(at = 1) variable old = FALSE; {
    read: old := marks[at].on;
    write:+ marks[at].on := ~old || pick := at;
    if (old) { call Mark(at); return } else { return }
  }
  fair+ process (Worker \in 1..2) variables left = 1; {
    loop: while (left > 0) {
      either { Add(1) } or { with (n \in {0, 1}, m = n) { when m = n; skip } };
      left := left - 1;
      call Mark(self);
    };
    last:- assert total <= 2; goto Done
  }
  process (Clock = 0) { tick: if (total = 9) print <<"never", total>> }
} *)
\* BEGIN TRANSLATION
\* END TRANSLATION
====
