# The tables preset: the papers' comparisons, with the settings that won on dev. It wants a GPU, or
# days of a CPU. docs/params.md lists every key.
# `<<: *RUN` copies that run's keys.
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
  bq_random:
    ingest:
      reader: bq
      files:
        bq_corpus.zip: sha256:e882e6c7d942cdb3060db2cc67a9c51ee94a8ac1b01c2ac070e899ed542a5b74
        test.csv: sha256:ecc27078df055d297c601c9902a8f923d8c48c1028554b2fe1a0013b472fa399
      rows: {train: 100000, dev: 10000, test: 10000}
      resplit: {dev: 0.1, test: 0.1, seed: 1}
    segment: {tokenizer: jieba, dictionary: dictionaries/finance.txt, simplify: true}
  chip2018:
    ingest:
      reader: chip2018
      files:
        train_prepare_1w.csv: sha256:dac628ed44fe4fce1f13137ef6f804c12d47b4a691d32f942bc4894d766832c3
        train_prepare_h1w.csv: sha256:44811b28d6e970cbd55504b174b28ed3273b8b5cb79b88aca1ab567ca6a323a4
      rows: {train: 20000}
      resplit: {dev: 0.1, test: 0.1, seed: 1}
    segment: {tokenizer: spaces}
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
  insuranceqa_subset:
    ingest:
      reader: insuranceqa_pairs
      files:
        valid.jsonl: sha256:b92aa3bb35fef088e53867fd589f35a7a7878236b1837dec8adbbb8b5cd795d8
        test.jsonl: sha256:d1e8ffa4d64fb242decf4e0b4b3885aa49cbcc0e9f0c9b8ed38ac74356e39520
      rows: {train: 3354, test: 3308}
      resplit: {dev: 0.15, seed: 1}
    segment: {tokenizer: english}

checks: {}

vectors:  # those that no run reads are for the trials of benchmarks/tuning.json
  bq: &skipgram {dataset: bq, source: skipgram, size: 128, subwords: [1, 3], center: true, norm: 5}
  bq_300: {<<: *skipgram, size: 300}
  bq_characters: &characters {dataset: bq, source: skipgram, size: 128, characters: true, center: true, norm: 5}
  bq_characters_300: {<<: *characters, size: 300}
  bq_random: {<<: *skipgram, dataset: bq_random}
  chip2018: {dataset: chip2018, source: skipgram, size: 128, center: true, norm: 5}
  chip2018_long: {dataset: chip2018, source: skipgram, size: 128, epochs: 60, center: true, norm: 5}
  wikiqa: &minilm {dataset: wikiqa, source: encoder, name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41, center: true, norm: 6}
  wikiqa_even: {<<: *minilm, same_length: true}
  wikiqa_12: {<<: *minilm, norm: 12}
  insuranceqa_subset: {<<: *minilm, dataset: insuranceqa_subset}

untrained:
  bq: {name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42}
  bq_random: {name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42}
  chip2018: {name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42}
  insuranceqa_subset_3: {name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41}
  wikiqa: {name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41}
  wikiqa_3: {name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41}

retrieval:
  engine: embedded

three_class:
  wikiqa_3: &windows
    dataset: wikiqa
    related: {first: 1, last: 100, count: 3}
    unrelated: {first: 99, last: 100, count: 2}
  wikiqa_stable_3: {<<: *windows, stable: true}
  insuranceqa_subset_3: {<<: *windows, dataset: insuranceqa_subset}

ewt:
  files:
    propbank-release.tar.gz: tar:d4926a6f06e3a0ec4a50ee359b3fb9a37a7422bdbe7427870953f13371e68262
    UD_English-EWT.tar.gz: tar:b7d37e6379e78a297b545350a437bbbd7174fa0afb23c286cbfde7ccc87016d3
  rows: {train: 31180, dev: 3807, test: 3655}

srl_train:
  encoder: {name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41}
  epochs: 1

srl:
  wikiqa_3: {labeler: data/labeler}
  wikiqa_stable_3: {labeler: data/labeler}
  insuranceqa_subset_3: {labeler: data/labeler, by_sentence: true}

wordnet:
  wikiqa_3: {combine: max, identical_unknown: true}
  wikiqa_stable_3: {combine: max, identical_unknown: true}
  insuranceqa_subset_3: {combine: max, identical_unknown: true}

graph:
  wikiqa_3: {size: 64}

runs:
  # The word-overlap baseline of each dataset
  wikiqa_3-overlap: &overlap
    dataset: wikiqa_3
    model: overlap
    seeds: [1, 2, 3]
    max_left: 200
    max_right: 200
    epochs: 20
    patience: 20
    learning_rate: 0.003
    decay: linear
    select_by: macro_f1
  insuranceqa_subset_3-overlap: {<<: *overlap, dataset: insuranceqa_subset_3}
  wikiqa-overlap: {<<: *overlap, dataset: wikiqa, select_by: map}
  chip2018-overlap: &pairs-overlap
    dataset: chip2018
    model: overlap
    seeds: [1, 2, 3]
    max_left: 200
    max_right: 200
    epochs: 100
    patience: 5
    learning_rate: 0.003
    decay: 0.9
  bq-overlap: {<<: *pairs-overlap, dataset: bq, batch_size: 512}
  bq_random-overlap: {<<: *pairs-overlap, dataset: bq_random, epochs: 20, patience: 20, decay: linear}

  # BQ: MAII, MRIIM, their ablations and their baselines
  bq-dssm: &bq-words
    dataset: bq
    model: dssm
    seeds: [1]
    options: {}
    max_left: 20
    max_right: 20
    word_dropout: 0.1
    epochs: 60
    patience: 3
    batch_size: 512
    learning_rate: 0.002
    decay: 0.9
    average: 0.995
    swap_sides: true
  bq-maii: &bq-maii
    <<: *bq-words
    model: maii
    vectors: bq_characters
    seeds: [1, 2, 3]
    options: {filters: 128, hidden: 100, input_dropout: 0.1, dropout: 0.2}
    max_left: 32
    max_right: 32
  bq-maii-literal: {<<: *bq-words, model: maii, vectors: bq_300}
  bq-maii-no_word: {<<: *bq-maii, seeds: [1], options: {filters: 128, hidden: 100, input_dropout: 0.1, dropout: 0.2, word_view: false}}
  bq-maii-no_phrase: {<<: *bq-maii, seeds: [1], options: {filters: 128, hidden: 100, input_dropout: 0.1, dropout: 0.2, phrase_view: false}}
  bq-maii-no_whole: {<<: *bq-maii, seeds: [1], options: {filters: 128, hidden: 100, input_dropout: 0.1, dropout: 0.2, whole_view: false}}
  bq-maii-max_pooling: {<<: *bq-maii, seeds: [1], options: {filters: 128, hidden: 100, input_dropout: 0.1, dropout: 0.2, max_pooling: true}}
  bq-mriim: &bq-mriim {<<: *bq-maii, model: mriim, vectors: bq_characters_300, options: {hidden: 150, cosine_gain: 10, residual: true}}
  bq-mriim-literal: {<<: *bq-words, model: mriim, vectors: bq_300}
  bq-mriim-no_self: {<<: *bq-mriim, seeds: [1], options: {hidden: 150, cosine_gain: 10, residual: true, self_attention: false}}
  bq-mriim-parallel: {<<: *bq-mriim, seeds: [1], options: {hidden: 150, cosine_gain: 10, residual: true, co_attention: parallel}}
  bq-mriim-parallel_only: {<<: *bq-mriim, seeds: [1], options: {hidden: 150, cosine_gain: 10, residual: true, self_attention: false, co_attention: parallel}}
  bq-esim: {<<: *bq-words, model: esim, vectors: bq_300, seeds: [1, 2, 3], options: {hidden: 150, dropout: 0.2}, tune_vectors: true}
  bq-re2: {<<: *bq-words, model: re2, vectors: bq_300, seeds: [1, 2, 3], options: {hidden: 150}, word_dropout: 0.25}
  bq-bilstm: {<<: *bq-maii, model: bilstm, options: {hidden: 100}}
  bq-bigru: {<<: *bq-maii, model: bigru, seeds: [1], options: {hidden: 100}}
  bq-abcnn: {<<: *bq-maii, model: abcnn, seeds: [1], options: {}}
  bq-bimpm: {<<: *bq-maii, model: bimpm, seeds: [1], options: {perspectives: 10}}
  bq-diin: {<<: *bq-maii, model: diin, seeds: [1], options: {filters: 32, blocks: 2, layers: 2}}

  # BQ, beyond the papers
  bq-cross_encoder:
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

  # A random split of BQ's training pairs, trained briefly
  bq_random-mriim:
    dataset: bq_random
    model: mriim
    seeds: [1]
    options: {hidden: 100}
    max_left: 20
    max_right: 20
    epochs: 6
    learning_rate: 0.002
    average: 0.998
    swap_sides: true

  # CHIP 2018
  chip2018-mriim: &chip2018-mriim
    dataset: chip2018
    vectors: chip2018_long
    model: mriim
    seeds: [1, 2, 3]
    options: {hidden: 100, cosine_gain: 10, residual: true}
    max_left: 20
    max_right: 20
    word_dropout: 0.1
    epochs: 100
    patience: 6
    learning_rate: 0.002
    decay: 0.95
    average: 0.995
    swap_sides: true
  chip2018-mriim-literal: {<<: *chip2018-mriim, seeds: [1], options: {hidden: 100}}
  chip2018-mriim-no_self: {<<: *chip2018-mriim, seeds: [1], options: {hidden: 100, cosine_gain: 10, self_attention: false}}
  chip2018-mriim-parallel: {<<: *chip2018-mriim, seeds: [1], options: {hidden: 100, cosine_gain: 10, residual: true, co_attention: parallel}}
  chip2018-mriim-parallel_only: {<<: *chip2018-mriim, seeds: [1], options: {hidden: 100, cosine_gain: 10, self_attention: false, co_attention: parallel}}
  chip2018-esim: {<<: *chip2018-mriim, model: esim, options: {hidden: 100, dropout: 0.2}}
  chip2018-bilstm: {<<: *chip2018-mriim, model: bilstm, options: {hidden: 100}}

  # WikiQA_3: MSMM, its ablations and its baselines
  wikiqa_3-msmm: &wikiqa_3-msmm
    dataset: wikiqa_3
    model: msmm
    vectors: wikiqa_even
    seeds: [1, 2, 3]
    options: {wordnet: boost, hidden: 150, temperature: 0.6, dropout: 0.1}
    max_left: 30
    max_right: 60
    unknown_words: zero
    epochs: 60
    patience: 6
    batch_size: 128
    learning_rate: 0.001
    warmup_steps: 50
    decay: 0.92
    clip: 5
    average: 0.99
    select_by: macro_f1
  wikiqa_3-msmm-last_stage: {<<: *wikiqa_3-msmm, options: {wordnet: boost, hidden: 150, temperature: 0.6, dropout: 0.1, last_stage_only: true}}
  wikiqa_3-msmm-no_wordnet: {<<: *wikiqa_3-msmm, options: {wordnet: "off", hidden: 150, temperature: 0.6, dropout: 0.1}}
  wikiqa_3-msmm-no_srl: {<<: *wikiqa_3-msmm, options: {wordnet: boost, hidden: 150, temperature: 0.6, dropout: 0.1, srl: false}}
  wikiqa_3-msmm-product: {<<: *wikiqa_3-msmm, seeds: [1], options: {wordnet: product, hidden: 150, temperature: 0.6, dropout: 0.1}}
  wikiqa_3-msmm-uneven: {<<: *wikiqa_3-msmm, seeds: [1], vectors: wikiqa}
  wikiqa_3-re2: {<<: *wikiqa_3-msmm, model: re2, options: {hidden: 150, temperature: 0.6, dropout: 0.3}, decay: 0.96}
  wikiqa_3-esim: {<<: *wikiqa_3-msmm, model: esim, options: {hidden: 150, dropout: 0.2}, learning_rate: 0.003}
  wikiqa_3-qa_lstm: {<<: *wikiqa_3-msmm, model: qa_lstm, seeds: [1], options: {hidden: 150}, learning_rate: 0.003}
  wikiqa_3-qa_cnn: {<<: *wikiqa_3-msmm, model: qa_cnn, seeds: [1], options: {}}
  wikiqa_3-kablstm: &wikiqa_3-kablstm {<<: *wikiqa_3-msmm, model: kablstm, seeds: [1], options: {hidden: 100, dropout: 0.2}}
  wikiqa_3-ckann: {<<: *wikiqa_3-kablstm, model: ckann}

  # How much WikiQA_3's construction matters
  wikiqa_3-answer_only: &answer_only {<<: *wikiqa_3-msmm, model: answer_only, seeds: [1], options: {}, learning_rate: 0.003}
  wikiqa_stable_3-answer_only: {<<: *answer_only, dataset: wikiqa_stable_3}
  wikiqa_stable_3-overlap: {<<: *overlap, dataset: wikiqa_stable_3}
  wikiqa_stable_3-msmm: {<<: *wikiqa_3-msmm, dataset: wikiqa_stable_3, seeds: [1]}

  # WikiQA_3 and WikiQA, beyond the papers
  wikiqa_3-msmm-match_features: {<<: *wikiqa_3-msmm, seeds: [1], match_features: true}
  wikiqa_3-cross_encoder: &wikiqa_3-cross_encoder
    dataset: wikiqa_3
    model: cross_encoder
    seeds: [1]
    encoder: {name: cross-encoder/ms-marco-MiniLM-L6-v2, revision: 233902d25c440f23af6f7d6e94d2946bac0bee0a}
    match_features: true
    max_left: 30
    max_right: 60
    epochs: 2
    batch_size: 32
    learning_rate: 0.002
    encoder_rate: 0.00005
    warmup_steps: 40
    decay: linear
    clip: 1
    select_by: macro_f1
  wikiqa-re2:
    dataset: wikiqa
    model: re2
    seeds: [1, 2, 3]
    options: {hidden: 200, layers: 3, compare: false}
    max_left: 30
    max_right: 240
    unknown_words: zero
    epochs: 30
    patience: 6
    learning_rate: 0.001
    clip: 5
    average: 0.99
    select_by: map
  wikiqa-cross_encoder:
    <<: *wikiqa_3-cross_encoder
    dataset: wikiqa
    options: {frozen_layers: 4}
    epochs: 1
    encoder_rate: 0.00003
    select_by: map

  # The InsuranceQA_3 subset, trained briefly
  insuranceqa_subset_3-msmm: &insuranceqa_subset_3-msmm
    dataset: insuranceqa_subset_3
    model: msmm
    seeds: [1]
    options: {wordnet: boost, hidden: 100, temperature: 0.6}
    max_left: 30
    max_right: 100
    unknown_words: zero
    epochs: 4
    batch_size: 64
    learning_rate: 0.002
    warmup_steps: 50
    decay: linear
    clip: 5
    average: 0.99
    select_by: macro_f1
  insuranceqa_subset_3-esim: {<<: *insuranceqa_subset_3-msmm, model: esim, options: {hidden: 100, dropout: 0.2}}
  insuranceqa_subset_3-qa_cnn: {<<: *insuranceqa_subset_3-msmm, model: qa_cnn, options: {}}
