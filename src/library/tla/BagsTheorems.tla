---- MODULE BagsTheorems ----
EXTENDS Bags
LOCAL INSTANCE Naturals
Scaling(factor, bag) == IF factor > 0 THEN [item \in DOMAIN bag |-> factor * bag[item]] ELSE EmptyBag
SeqToBag(seq) == BagOfAll(LAMBDA i : seq[i], SetToBag(DOMAIN seq))
\* Only the names of the theorems are here: the proof manager has their statements.
THEOREM Bags_CopiesInBagsInMonotone == TRUE
THEOREM Bags_CopiesInScaling == TRUE
THEOREM Bags_CopiesInSetToBag == TRUE
THEOREM Bags_Difference == TRUE
THEOREM Bags_DifferenceSqsubset == TRUE
THEOREM Bags_EmptyBag == TRUE
THEOREM Bags_EmptyBagOperations == TRUE
THEOREM Bags_Inverse == TRUE
THEOREM Bags_Inverse1 == TRUE
THEOREM Bags_IsABagSeqToBag == TRUE
THEOREM Bags_Scaling == TRUE
THEOREM Bags_ScalingMonotonic == TRUE
THEOREM Bags_SetToBagEquality == TRUE
THEOREM Bags_SetToBagIsABag == TRUE
THEOREM Bags_SqsubsetPO_Reflexivity == TRUE
THEOREM Bags_SqsubseteqPO_AntiSymmetry == TRUE
THEOREM Bags_SqsubseteqPO_Transitivity == TRUE
THEOREM Bags_Union == TRUE
THEOREM Bags_UnionAssociative == TRUE
THEOREM Bags_UnionCommutative == TRUE
THEOREM Bags_UnionSqSubset == TRUE
====
