"""Bounds on what is read. Each is far above real use, so that a runaway file fails at once."""

#: Bytes in one file, and in a workbook once unpacked.
FILE_BYTES = 250_000_000
#: Bytes in a policy, framework or configuration.
DOCUMENT_BYTES = 20_000_000
#: Characters in all the turns and the context of one case.
CASE_CHARACTERS = 10_000_000
#: Lists and mappings inside one another.
NESTING = 100
#: What YAML aliases may add to a file: one for each character, and `VALUE_COST` for each value.
ALIAS_EXPANSION = 100_000_000
VALUE_COST = 50
#: Problems listed for one suite's cases.
PROBLEMS = 100

TOO_DEEP = f"Lists and mappings are nested more than {NESTING} deep, which is the limit. Flatten the data."
