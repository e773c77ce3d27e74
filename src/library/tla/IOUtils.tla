---- MODULE IOUtils ----
LOCAL INSTANCE TLC
LOCAL INSTANCE Integers
LOCAL INSTANCE Sequences
IOEnv == Primitive
atoi(text) == Primitive
zeroPadN(number, width) == Fold(LAMBDA text, i : "0" \o text, ToString(number), Len(ToString(number)) + 1..width)
Deserialize(path, options) == Primitive
Serialize(value, path, options) == Primitive
IOSerialize(value, path, compress) == Primitive
IODeserialize(path, compressed) == Primitive
IOExec(command) == Primitive
IOEnvExec(environment, command) == Primitive
IOExecTemplate(command, parameters) == Primitive
IOEnvExecTemplate(environment, command, parameters) == Primitive
====
