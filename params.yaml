# The sample preset: every stage, on the tiny model-labelled corpora in sample/.
# docs/params.md lists every key. `pipeline/none` fills a dependency slot that is not used.
datasets:
  sample_bq:
    ingest: {reader: bq, path: sample/bq}
    segment: {tokenizer: jieba, dictionary: dictionaries/finance.txt, simplify: true}
  sample_wikiqa:
    ingest: {reader: wikiqa, path: sample/wikiqa}
    segment: {tokenizer: spaces, dictionary: pipeline/none}

vectors:
  sample_bq: {dataset: sample_bq, source: skipgram, path: pipeline/none, size: 50, center: true, norm: 4}
  sample_wikiqa: {dataset: sample_wikiqa, source: encoder, name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41, path: pipeline/none, norm: 6}

untrained:
  sample_bq: {name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42, path: pipeline/none}
  sample_wikiqa_3: {name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41, path: pipeline/none}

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
  encoder: {name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41, path: pipeline/none}
  single_pass: true
  epochs: 4
  batch_size: 8
  hidden: 96

srl:
  sample_wikiqa_3: {labeler: data/labeler, path: pipeline/none}

wordnet:
  sample_wikiqa_3: {combine: max}

graph: {}

runs:
  sample_bq-maii:
    dataset: sample_bq
    model: maii
    seeds: [1]
    needs: {vectors: data/vectors/sample_bq, srl: pipeline/none, wordnet: pipeline/none, graph: pipeline/none}
    options: {filters: 50, hidden: 50, mlp_hidden: 100, dropout: 0.2}
    epochs: 8
    batch_size: 64
    learning_rate: 0.005
    swap_sides: true
  sample_bq-mriim:
    dataset: sample_bq
    model: mriim
    seeds: [1]
    needs: {vectors: data/vectors/sample_bq, srl: pipeline/none, wordnet: pipeline/none, graph: pipeline/none}
    options: {hidden: 50, dropout: 0.2}
    epochs: 8
    batch_size: 64
    learning_rate: 0.005
    swap_sides: true
  sample_wikiqa_3-msmm:
    dataset: sample_wikiqa_3
    model: msmm
    seeds: [1]
    needs: {vectors: data/vectors/sample_wikiqa, srl: data/srl/sample_wikiqa_3.parquet, wordnet: data/wordnet/sample_wikiqa_3.parquet, graph: pipeline/none}
    options: {wordnet: boost, hidden: 50, role_size: 10, dropout: 0.1}
    epochs: 8
    batch_size: 32
    learning_rate: 0.002
    clip: 5
    average: 0.9
    select_by: macro_f1
