---- MODULE Toolbox ----
_TETrace == Trace
_TEPosition == TLCGet("level")
====
