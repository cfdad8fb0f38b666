- id: taikit-impact
  name: taikit impact
  description: Fail when a commit removes a port, host, path, variable or service that something still uses.
  entry: taikit impact --diff=HEAD
  args: [--fail-on, "config,code", --exact]
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
