# Embed a collection with a model that exists:
#   wordvec run workflows/embed.yaml input=archive/ embed.model=models:/search-cbow@champion
name: archive

embed:
  unit: chunk
