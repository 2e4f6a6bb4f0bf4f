# ELMo at its published size, with one worker on each GPU:
#   wordvec submit workflows/multi-gpu.yaml input=s3://bucket/text workdir=s3://bucket/elmo \
#     --address http://127.0.0.1:8265
name: large

elmo:
  size: original
  device: cuda
  max_minutes: 480
tune:
  device: cuda
  max_minutes: 30
evaluate: {}
embed:
  device: cuda
  unit: chunk
