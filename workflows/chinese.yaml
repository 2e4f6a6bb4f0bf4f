# Chinese or mixed text, with both models:
#   wordvec run workflows/chinese.yaml input=新闻.txt prepare.user_dictionary=词典.txt
name: chinese

cbow: {}
elmo:
  max_minutes: 2
tune:
  max_minutes: 2
evaluate: {}
embed:
  keep: text
search:
  words: [北京, 经济]
