# Search over a folder of HTML, PDF, Word, Markdown or text files. Run it again to update:
#   wordvec run site input=my-site/
name: site

read:
  document: page
  markup: remove
cbow: {}
tune: {}
embed:
  unit: chunk
  headings: true
  keep: [title, text]
