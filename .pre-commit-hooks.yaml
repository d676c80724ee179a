# They run the `pforge` on the PATH, which finds the project's environment by itself.
- id: pforge
  name: pforge fix
  description: Run the tests, and offer a proven patch if they fail.
  entry: pforge fix
  language: system
  types: [python]
  pass_filenames: false
  require_serial: true

- id: pforge-apply
  name: pforge fix --apply
  description: Run the tests, and write a proven patch if they fail.
  entry: pforge fix --apply
  language: system
  types: [python]
  pass_filenames: false
  require_serial: true
