"""The Tantivy engine. Only `index/engines.py` imports it.

A sync writes in this order:

1. Take `writer.lock`. Remove `*.tmp`, and every generation that a valid pointer does not name.
2. Move a killed run from `running.json` to the ledger, and put this run in its place.
3. Verify every checksum of the current generation. A sync of named paths verifies only sizes,
   mtimes and the files that it copies or merges. Restore damaged files from `parity`.
4. If anything changed, each worker writes its own segment and ranking data in `*.part/`. Make a
   new folder, link those and the current files in (none, for a rebuild), apply the deletions, and
   merge the small segments once there are eight.
5. Write the changed parts of the file table, the parity files and then `manifest.json`. Flush the
   folder and its files, but for parity files and the manifest's copy, which a sync can make again.
6. Replace `current.json`. This one rename is the change that readers see.
7. Remove the old generation and all parts.
8. If the index needs compaction, copy its records to an empty generation, and repeat from step 5.
   Without room for that, the run only warns.
9. Save the stat cache, append the run to the ledger, and remove `running.json`.

Generations are immutable and hard-linked for these reasons:

- Records, file hashes and checksums must change together, and a Tantivy commit can carry nothing
  but documents. Swapping a pointer commits a whole folder.
- A kill inside a commit can leave a `.del` file that blocks every later one, and a failed commit,
  if retried, applies its deletes without its adds. A draft is thrown away instead.
- A merge copies a damaged byte under a new, valid checksum. Files that never change keep the
  checksums they were made with, and those are verified before a merge.
- Cutting a file that a reader has mapped kills the reader. No file is written twice, and a reader
  keeps a removed generation for as long as it has it open.
- Hard links make a draft cost one link for each file, whatever its size. Where the file system has
  none, the files are copied.
"""
