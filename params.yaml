# The settings of `dvc repro`. docs/pipeline.md explains each.

tasks:
  fashion-mnist:
    predictor: {hidden: [128, 64, 64, 32], learning_rate: 0.001, epochs: 12, batch_size: 256, seed: 0}
    costs: {surrogate: [0.05, 0.1, 0.2, 0.3, 0.5], cost_sensitive: [0.05, 0.1, 0.2, 0.3, 0.5]}
  kmnist:
    predictor: {hidden: [128, 64, 64, 32], learning_rate: 0.001, epochs: 12, batch_size: 256, seed: 0}
    costs: {surrogate: [0.025, 0.05, 0.1, 0.15], cost_sensitive: [0.03, 0.05, 0.1, 0.2]}
  kmnist-10k:
    predictor: {hidden: [128, 64, 64, 32], learning_rate: 0.001, epochs: 30, batch_size: 256, seed: 0}
    costs: {surrogate: [0.025, 0.05, 0.1, 0.15], cost_sensitive: [0.03, 0.05, 0.1, 0.2]}
  cifar10:
    costs: {surrogate: [0.05, 0.1, 0.2, 0.3, 0.5], cost_sensitive: [0.05, 0.1, 0.2, 0.3, 0.5]}
  imdb:
    costs: {surrogate: [0.05, 0.1, 0.2, 0.3, 0.5], cost_sensitive: [0.05, 0.1, 0.2, 0.3, 0.5]}
  digits:
    predictor: {hidden: [128, 64, 64, 32], learning_rate: 0.001, epochs: 30, batch_size: 32, seed: 0}
    costs: {surrogate: [0.05, 0.1, 0.2, 0.3, 0.5], cost_sensitive: [0.05, 0.1, 0.2, 0.3, 0.5]}

# Each family is one stage for each task. Its networks train as one stack.
families:
  confidence: [maxprob]
  networks: [cross-entropy, cost-sensitive, surrogate]

# Your own, such as {mine: {file: mine.py, object: Mine}}
custom_methods: {}
baseline: maxprob

splits:
  runs: 4
  seed: 0
  validation: 0.1
  calibration: 0.2

network:
  hidden: [128, 64, 64, 32]
  learning_rates: [0.0001, 0.001]
  epochs: 50
  patience: 8
  batch_size: 256
  alpha: 3.5
  max_exponent: 10.0

evaluation:
  targets: [0.9, 0.92, 0.93, 0.94, 0.95, 0.96, 0.97, 0.98, 0.99]
  confidence_level: 0.95
  bootstrap: 1000

strict: false # true makes a task whose files can't be had an error
download_timeout: 30 # seconds of silence from a host
workers: null # null for one on each core; results do not depend on it
