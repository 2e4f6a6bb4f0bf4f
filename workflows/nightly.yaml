# Run this every night on the whole collection as it is now:
#   wordvec run workflows/nightly.yaml input=export/
# If you have judged queries, add: nightly.retrieval=FOLDER
# For ELMo, add: cbow=off elmo.max_minutes=120
name: nightly

cbow: {}
tune:
  max_minutes: 60
evaluate: {}
nightly:
  min_gain: 0.01
embed: {}
