- id: berth
  name: berth
  description: Check that Kubernetes workloads will be placed, and stay placeable
  entry: berth check
  language: golang
  # A workload's budget or claim is often in a file that did not change, so
  # whole folders are checked. Name yours in args.
  args: [.]
  pass_filenames: false
  files: \.(ya?ml|json|tpl)$
