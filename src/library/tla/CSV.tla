---- MODULE CSV ----
CSVWrite(template, values, path) == Primitive
CSVWriteRecord(record, separator, heading, path) == Primitive
CSVRead(columns, separator, path) == Primitive
CSVRecords(path) == Primitive
====
