- id: dreaming-check
  name: dreaming check
  description: Find dead paths, contradictions, duplicates and secrets in the agents' instruction files.
  entry: dreaming check --repo-only
  language: python
  pass_filenames: false
  # A commit that only removes a file can make a line of an instruction file wrong.
  always_run: true
