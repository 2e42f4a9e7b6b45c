- id: irdsl-fmt
  name: irdsl fmt
  description: Format TVMScript files in Black's style.
  entry: irdsl fmt
  language: python
  files: \.tvms$
- id: irdsl-check
  name: irdsl check
  description: Check TVMScript files, and the TVMScript inside Python files.
  entry: irdsl check
  language: python
  files: \.(tvms|py)$
