---------------------------- MODULE GuardedToken ----------------------------
(***************************************************************************)
(* An ERC20 token that is backed by coins. `withdraw` pays the coins out   *)
(* first and burns the tokens afterwards. In between, the code of the      *)
(* receiver runs, and may call the contract again. A reentrancy guard      *)
(* makes every such call that moves tokens revert, so that nobody is paid  *)
(* for tokens that they do not have. Arithmetic is checked: a call that    *)
(* would take a balance above Cap reverts too.                             *)
(***************************************************************************)
EXTENDS Naturals

CONSTANTS Account, Cap
ASSUME CapIsPositive == Cap \in Nat /\ Cap > 0

Amount == 1..Cap

VARIABLES
  balance,    \* balance[a]: the tokens of a
  allowance,  \* allowance[a][b]: how many tokens of a may be spent by b
  paid,       \* paid[a]: coins paid to a, for which no tokens have been burnt yet
  entered     \* the guard: a withdrawal is under way

vars == <<balance, allowance, paid, entered>>

TypeOK ==
  /\ balance \in [Account -> 0..Cap]
  /\ allowance \in [Account -> [Account -> 0..Cap]]
  /\ paid \in [Account -> 0..Cap]
  /\ entered \in BOOLEAN

Init ==
  /\ balance = [a \in Account |-> 0]
  /\ allowance = [a \in Account |-> [b \in Account |-> 0]]
  /\ paid = [a \in Account |-> 0]
  /\ entered = FALSE

Move(from, to, n) ==
  /\ ~entered
  /\ from # to
  /\ n <= balance[from]
  /\ balance[to] + n <= Cap
  /\ balance' = [balance EXCEPT ![from] = @ - n, ![to] = @ + n]

Deposit(a, n) ==
  /\ ~entered
  /\ balance[a] + n <= Cap
  /\ balance' = [balance EXCEPT ![a] = @ + n]
  /\ UNCHANGED <<allowance, paid, entered>>

Transfer(from, to, n) ==
  /\ Move(from, to, n)
  /\ UNCHANGED <<allowance, paid, entered>>

\* It moves no tokens, so it needs no guard.
Approve(owner, spender, n) ==
  /\ allowance' = [allowance EXCEPT ![owner][spender] = n]
  /\ UNCHANGED <<balance, paid, entered>>

TransferFrom(spender, from, to, n) ==
  /\ n <= allowance[from][spender]
  /\ Move(from, to, n)
  /\ allowance' = [allowance EXCEPT ![from][spender] = @ - n]
  /\ UNCHANGED <<paid, entered>>

\* The first half of `withdraw`, up to the call into the receiver.
PayOut(a, n) ==
  /\ ~entered
  /\ n <= balance[a]
  /\ entered' = TRUE
  /\ paid' = [paid EXCEPT ![a] = @ + n]
  /\ UNCHANGED <<balance, allowance>>

\* The second half, once that call returns.
Burn(a) ==
  /\ paid[a] > 0
  /\ balance' = [balance EXCEPT ![a] = @ - paid[a]]
  /\ paid' = [paid EXCEPT ![a] = 0]
  /\ entered' = FALSE
  /\ UNCHANGED allowance

Next ==
  \/ \E a \in Account, n \in Amount : Deposit(a, n) \/ PayOut(a, n)
  \/ \E a, b \in Account, n \in Amount : Transfer(a, b, n)
  \/ \E a, b \in Account, n \in 0..Cap : Approve(a, b, n)
  \/ \E a, b, c \in Account, n \in Amount : TransferFrom(a, b, c, n)
  \/ \E a \in Account : Burn(a)

Spec == Init /\ [][Next]_vars

Backed == \A a \in Account : paid[a] <= balance[a]
=============================================================================
