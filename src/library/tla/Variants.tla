---- MODULE Variants ----
UNIT == "U_OF_UNIT"
Variant(name, content) == [tag |-> name, value |-> content]
VariantTag(variant) == variant.tag
VariantFilter(name, variants) == {variant.value : variant \in {one \in variants : one.tag = name}}
VariantGetUnsafe(name, variant) == variant.value
VariantGetOrElse(name, variant, default) == IF variant.tag = name THEN variant.value ELSE default
====
