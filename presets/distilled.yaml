# The distilled preset: small models that learn from a cross-encoder. docs/results.md says which other
# settings were tried. docs/params.md lists every key.
# After you add or remove an entry, or a key that names a file, run `pairflow check --fix`.
datasets:
  bq:
    ingest:
      reader: bq
      files:
        bq_corpus.zip: sha256:e882e6c7d942cdb3060db2cc67a9c51ee94a8ac1b01c2ac070e899ed542a5b74
        test.csv: sha256:ecc27078df055d297c601c9902a8f923d8c48c1028554b2fe1a0013b472fa399
      rows: {train: 100000, dev: 10000, test: 10000}
    segment: {tokenizer: jieba, dictionary: dictionaries/finance.txt, simplify: true}
  wikiqa:
    ingest:
      reader: wikiqa
      files:
        WikiQA-train.txt: sha256:942d65db8ca780cf38905d403f17606274329a4f3c2037973ce6b3fabb0e61b2
        WikiQA-train.ref: sha256:aed4d2e086c1b8736b30c6914934a81bff997f2259f1c80a70f41d1575ecde7d
        WikiQA-dev.txt: sha256:ef7b38990d479fbfae5a1cd4a01b75a7f0cc5c277d15c9cddb888c6f0197d543
        WikiQA-dev.ref: sha256:ea76242babd382499c6a1490f2a799c7a7420f6d9828c3b488e19c82db36f01e
        WikiQA-test.txt: sha256:957a23816df4c13056e0069fc30afbc6b56f676ba025b6c9c027fb71379e84e8
        WikiQA-test.ref: sha256:a91e7aa065c350d9935a98de880c8a53825747c553a416b28ad3e1ba5a677d42
      rows: {train: 20360, dev: 2733, test: 6165}
    segment: {tokenizer: spaces}

checks: {}

vectors:
  bq: {dataset: bq, source: skipgram, size: 128, subwords: [1, 3], center: true, norm: 5}
  wikiqa: {dataset: wikiqa, source: encoder, name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41, center: true, norm: 6}

untrained:
  bq: {name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42}
  wikiqa_3: {name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41}

retrieval:
  engine: embedded

three_class:
  wikiqa_3:
    dataset: wikiqa
    related: {first: 1, last: 100, count: 3}
    unrelated: {first: 99, last: 100, count: 2}

ewt:
  files:
    propbank-release.tar.gz: tar:d4926a6f06e3a0ec4a50ee359b3fb9a37a7422bdbe7427870953f13371e68262
    UD_English-EWT.tar.gz: tar:b7d37e6379e78a297b545350a437bbbd7174fa0afb23c286cbfde7ccc87016d3
  rows: {train: 31180, dev: 3807, test: 3655}

srl_train:
  encoder: {name: sentence-transformers/all-MiniLM-L12-v2, revision: a50ef00143b4d5391434df20ae11632588ac25be}
  single_pass: true
  epochs: 6
  batch_size: 16
  encoder_rate: 0.0002
  hidden: 96

srl:
  wikiqa_3: {labeler: data/labeler}

wordnet:
  wikiqa_3: {combine: max, identical_unknown: true}

graph: {}

teachers:
  bq-teacher:
    mine: {count: 4, depth: 100}
    int8: true
  wikiqa_3-teacher:
    mine: {count: 6, depth: 100}
    int8: true

runs:
  bq-teacher:
    dataset: bq
    model: cross_encoder
    seeds: [1]
    encoder: {name: google-bert/bert-base-chinese, revision: 8f23c25b06e129b6c986331a13d8d025a92cf0ea}
    options: {frozen_layers: 4}
    scoring_precision: auto
    max_left: 20
    max_right: 20
    epochs: 1
    batch_size: 64
    learning_rate: 0.0003
    encoder_rate: 0.00004
    warmup_steps: 100
    decay: linear
    clip: 1
    swap_sides: true
  bq-esim-untaught: &esim
    dataset: bq
    model: esim
    seeds: [1]
    options: {hidden: 100, dropout: 0.2}
    max_left: 20
    max_right: 20
    epochs: 6
    learning_rate: 0.002
    average: 0.998
    swap_sides: true
  bq-esim-taught:
    <<: *esim
    teacher: bq-teacher
  wikiqa_3-teacher:
    dataset: wikiqa_3
    model: cross_encoder
    seeds: [1]
    encoder: {name: cross-encoder/ms-marco-MiniLM-L6-v2, revision: 233902d25c440f23af6f7d6e94d2946bac0bee0a}
    options: {frozen_layers: 2}
    match_features: true
    max_left: 30
    max_right: 60
    epochs: 1
    batch_size: 32
    learning_rate: 0.002
    encoder_rate: 0.00005
    warmup_steps: 40
    decay: linear
    clip: 1
    select_by: macro_f1
  wikiqa_3-msmm-untaught: &untaught
    dataset: wikiqa_3
    model: msmm
    seeds: [1]
    options: {wordnet: boost, hidden: 100, temperature: 0.6}
    match_features: true
    max_left: 30
    max_right: 60
    unknown_words: zero
    class_weights: [1, 1, 3]
    epochs: 6
    batch_size: 64
    learning_rate: 0.002
    warmup_steps: 50
    decay: linear
    clip: 5
    average: 0.99
    select_by: macro_f1
  wikiqa_3-msmm-taught:
    <<: *untaught
    teacher: wikiqa_3-teacher
