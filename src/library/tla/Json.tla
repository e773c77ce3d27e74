---- MODULE Json ----
ToJson(value) == Primitive
ToJsonArray(value) == Primitive
ToJsonObject(value) == Primitive
JsonSerialize(path, value) == Primitive
JsonDeserialize(path) == Primitive
ndJsonSerialize(path, values) == Primitive
ndJsonDeserialize(path) == Primitive
====
