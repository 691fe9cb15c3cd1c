"""The rules of erasure. All are pure; other packages only read and write what these functions say.

An erasure goes through five steps:

1. `api.service.privacy.erasure` notes the ends of the input topics, and sends a command that names its targets by
   hash. It also has the spans of the sentences that repeat them, which `stages.forgetting` has found.
2. `stages.commit.eraser` writes a placeholder or a shorter turn for each record that it reaches (`reach`), then a
   tombstone (`tombstones`), and only then deletes the originals. Erasing a whole user leaves only tombstones.
3. `memory.ledger.judge` drops every later command whose input predates a tombstone that names it (`tombstones`).
4. `store.reader` hides whatever a paused committer writes back afterwards (`visibility`).
5. `stages.commit.scrubber` removes the text from dead letters, and from every topic of the embedded log.

A placeholder has the seq and version of the record that it replaces. So a redelivered command gets the verdict that it
got before, and no version number is used twice.
"""
