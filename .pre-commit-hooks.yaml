- id: irdsl-fmt
  name: irdsl fmt
  description: Format TVMScript files in Black's style.
  entry: irdsl fmt
  language: python
  require_serial: true  # irdsl spreads the files over the CPUs itself
  files: \.tvms$
- id: irdsl-check
  name: irdsl check
  description: Check TVMScript files, and the TVMScript inside Python files.
  entry: irdsl check
  language: python
  require_serial: true  # irdsl spreads the files over the CPUs itself
  files: \.(tvms|py)$
