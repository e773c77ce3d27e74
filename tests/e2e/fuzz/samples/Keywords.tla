---- MODULE Keywords ----
EXTENDS Integers, Sequences, TLC
(* PlusCal options (-termination)
--algorithm Keywords
variables x \in 0..2; log = <<>>;
define Odd(n) == n % 2 = 1 end define;
macro Note(what) begin log := Append(log, what) end macro;
procedure Halve(by = 2)
begin
  halve: x := x \div by;
  return;
end procedure;
begin
  start: while x > 0 do
    if Odd(x) then x := x - 1;
    elsif /\ x > 1
          /\ Len(log) < 2 then call Halve(2);
    else skip;
    end if;
    note: either Note("a"); or with y \in {x} do Note("b") end with; end either;
  end while;
  finish: assert x = 0; \* the end
end algorithm *)
====
