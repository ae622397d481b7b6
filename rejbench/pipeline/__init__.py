"""params.yaml and the stages of dvc.yaml. Private: use `dvc repro`."""
