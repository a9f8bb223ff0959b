# The sample preset: every stage, on the tiny model-labelled corpora in sample/.
# docs/params.md lists every key.
# After you add or remove an entry, or a key that names a file, run `pairflow check --fix`.
datasets:
  sample_bq:
    licence: mit
    ingest: {reader: bq, path: sample/bq}
    segment: {tokenizer: jieba, dictionary: dictionaries/finance.txt, simplify: true}
  sample_wikiqa:
    licence: mit
    ingest: {reader: wikiqa, path: sample/wikiqa}
    segment: {tokenizer: spaces}

checks: {}

vectors:
  sample_bq: {dataset: sample_bq, source: skipgram, size: 50, center: true, norm: 4}
  sample_wikiqa: {dataset: sample_wikiqa, source: encoder, name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41, norm: 6}

untrained:
  sample_bq: {name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42}
  sample_wikiqa_3: {name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41}

retrieval:
  engine: embedded

three_class:
  sample_wikiqa_3:
    dataset: sample_wikiqa
    related: {first: 1, last: 100, count: 3}
    unrelated: {first: 99, last: 100, count: 2}

ewt:
  path: sample/ewt

srl_train:
  encoder: {name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41}
  single_pass: true
  epochs: 4
  batch_size: 8
  hidden: 96

srl:
  sample_wikiqa_3: {labeler: data/labeler}

wordnet:
  sample_wikiqa_3: {combine: max}

graph: {}

runs:
  sample_bq-maii:
    dataset: sample_bq
    model: maii
    seeds: [1]
    options: {filters: 50, hidden: 50, mlp_hidden: 100, dropout: 0.2}
    epochs: 8
    batch_size: 64
    learning_rate: 0.005
    swap_sides: true
  sample_bq-mriim:
    dataset: sample_bq
    model: mriim
    seeds: [1]
    options: {hidden: 50, dropout: 0.2}
    epochs: 8
    batch_size: 64
    learning_rate: 0.005
    swap_sides: true
  sample_wikiqa_3-msmm:
    dataset: sample_wikiqa_3
    model: msmm
    seeds: [1]
    options: {wordnet: boost, hidden: 50, role_size: 10, dropout: 0.1}
    epochs: 8
    batch_size: 32
    learning_rate: 0.002
    clip: 5
    average: 0.9
    select_by: macro_f1
