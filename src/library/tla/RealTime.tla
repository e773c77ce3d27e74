---- MODULE RealTime ----
EXTENDS Reals
VARIABLE now
\* Both are about real time, so they can be parsed and not checked.
RTnow(vars) == [](now \in Real)
RTBound(action, vars, earliest, latest) == \EE timer : [](timer \in Real) /\ WF_vars(action)
====
