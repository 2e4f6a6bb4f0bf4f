# Search over your own documents, on a laptop:
#   wordvec run workflows/cpu.yaml input=my-documents/
name: search
workdir: runs

cbow: {}
tune: {}
evaluate: {}
embed: {}
