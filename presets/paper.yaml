# The paper preset: every source, and the three papers' experiments with their settings. It wants a GPU.
# docs/params.md lists every key. `<<: *RUN` copies that run's keys.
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
  afqmc:
    ingest:
      reader: afqmc
      files:
        train.txt: sha256:48642eebd4dcd2fa099ad20b47fdbda456bdc396f8359aa4384a452a36f31eb7
        dev.txt: sha256:bd5136527078950a4d624a3d903ce86950cafb26b5092559b64c418e015f0df3
      rows: {train: 34334, test: 4316}
      resplit: {dev: 0.1, seed: 1}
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
  insuranceqa:
    ingest:
      reader: insuranceqa_v1
      files:
        vocabulary: sha256:b8584a5e59bbe77adf7aa57b53ee90a0502fb91ea2c34f18f6ba6207653ff4d7
        question.train.token_idx.label: sha256:6fa43dc5283bd3746d4ab071710e0ba08c2e5914eb186dec1e9f2858badc5e15
        # Known by their git blob ids.
        question.dev.label.token_idx.pool: git:80550909241f7feea26299f58b111e51c0cff2c0
        question.test1.label.token_idx.pool: git:8a6a97ff9d8a8c10d7cdbc2a78f901c47b616b10
        answers.label.token_idx: git:5f40b616ab4b33b66dea1ac71fab0ebb8e0a6750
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

vectors:
  bq: {dataset: bq, source: skipgram, size: 300, window: 5}
  bq_random: {dataset: bq_random, source: skipgram, size: 300, window: 5}
  chip2018: {dataset: chip2018, source: skipgram, size: 300, window: 5}
  wikiqa:
    dataset: wikiqa
    source: file
    download: &glove
      file: glove.840B.300d.zip
      folder: glove
      url: https://nlp.stanford.edu/data/glove.840B.300d.zip
      checksum: sha256:c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f
      terms: GloVe (Pennington, Socher and Manning, 2014), Public Domain Dedication and License.
  insuranceqa:
    dataset: insuranceqa
    source: file
    download: *glove

untrained:
  bq: {name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42}
  bq_random: {name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42}
  chip2018: {name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42}
  insuranceqa_3: {name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41}
  wikiqa_3: {name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41}

retrieval:
  engine: embedded

three_class:
  wikiqa_3:
    dataset: wikiqa
    related: {first: 1, last: 100, count: 3}
    unrelated: {first: 99, last: 100, count: 2}
  insuranceqa_3:
    dataset: insuranceqa
    related: {first: 1, last: 100, count: 3}
    unrelated: {first: 99, last: 100, count: 2}
  insuranceqa_subset_3:
    dataset: insuranceqa_subset
    related: {first: 1, last: 100, count: 3}
    unrelated: {first: 99, last: 100, count: 2}

ewt:
  files:
    propbank-release.tar.gz: tar:d4926a6f06e3a0ec4a50ee359b3fb9a37a7422bdbe7427870953f13371e68262
    UD_English-EWT.tar.gz: tar:b7d37e6379e78a297b545350a437bbbd7174fa0afb23c286cbfde7ccc87016d3
  rows: {train: 31180, dev: 3807, test: 3655}

srl_train:
  encoder: {name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41}
  single_pass: true  # here it only finds the predicates
  epochs: 4
  batch_size: 16
  hidden: 96

srl:
  wikiqa_3: &allennlp
    labeler: data/labeler
    backend: native
    precision: fp32  # for exactly AllenNLP's tags
    download:
      file: structured-prediction-srl-bert.2020.12.15.tar.gz
      folder: allennlp
      url: https://storage.googleapis.com/allennlp-public-models/structured-prediction-srl-bert.2020.12.15.tar.gz
      checksum: unpinned  # none is known; the receipt records the file's SHA-256
      terms: The BERT role labeler of AllenNLP (Allen Institute for AI), trained on OntoNotes 5.0.
    bert: google-bert/bert-base-uncased
  insuranceqa_3: *allennlp

wordnet:
  wikiqa_3: {combine: max}
  insuranceqa_3: {combine: max}

graph:
  wikiqa_3: {size: 64}
  insuranceqa_3: {size: 64}

runs:
  # The MAII paper
  bq-overlap: &bq-overlap
    dataset: bq
    model: overlap
    seeds: [1, 2, 3]
    max_left: 200
    max_right: 200
    epochs: 6
    learning_rate: 0.003
    decay: linear
  bq-maii: &bq-maii
    dataset: bq
    model: maii
    seeds: [1, 2, 3]
    epochs: 20
    batch_size: 128
    learning_rate: 0.001
  bq-maii-no_word: {<<: *bq-maii, options: {word_view: false}}
  bq-maii-no_phrase: {<<: *bq-maii, options: {phrase_view: false}}
  bq-maii-no_whole: {<<: *bq-maii, options: {whole_view: false}}
  bq-maii-max_pooling: {<<: *bq-maii, options: {max_pooling: true}}
  bq-dssm: {<<: *bq-maii, model: dssm}
  bq-diin: {<<: *bq-maii, model: diin}

  # The MRIIM paper
  bq-mriim: &bq-mriim
    dataset: bq
    model: mriim
    seeds: [1, 2, 3]
    max_left: 20
    max_right: 20
    epochs: 20
    patience: 20
    batch_size: 128
    learning_rate: 0.005
    l2: 0.00001
  chip2018-overlap: {<<: *bq-overlap, dataset: chip2018, epochs: 20, patience: 20}
  chip2018-mriim: &chip2018-mriim
    <<: *bq-mriim
    dataset: chip2018
  bq-mriim-no_self: {<<: *bq-mriim, options: {self_attention: false}}
  bq-mriim-parallel: {<<: *bq-mriim, options: {co_attention: parallel}}
  bq-mriim-parallel_only: {<<: *bq-mriim, options: {self_attention: false, co_attention: parallel}}
  bq-bilstm: {<<: *bq-mriim, model: bilstm, learning_rate: 0.001}
  bq-bigru: {<<: *bq-mriim, model: bigru, learning_rate: 0.001}
  bq-abcnn: {<<: *bq-mriim, model: abcnn, learning_rate: 0.001}
  bq-bimpm: {<<: *bq-mriim, model: bimpm, learning_rate: 0.001}
  bq-esim: {<<: *bq-mriim, model: esim, learning_rate: 0.001}
  chip2018-mriim-no_self: {<<: *chip2018-mriim, options: {self_attention: false}}
  chip2018-mriim-parallel: {<<: *chip2018-mriim, options: {co_attention: parallel}}
  chip2018-mriim-parallel_only: {<<: *chip2018-mriim, options: {self_attention: false, co_attention: parallel}}
  chip2018-bilstm: {<<: *chip2018-mriim, model: bilstm, learning_rate: 0.001}
  chip2018-bigru: {<<: *chip2018-mriim, model: bigru, learning_rate: 0.001}
  chip2018-abcnn: {<<: *chip2018-mriim, model: abcnn, learning_rate: 0.001}
  chip2018-bimpm: {<<: *chip2018-mriim, model: bimpm, learning_rate: 0.001}
  chip2018-esim: {<<: *chip2018-mriim, model: esim, learning_rate: 0.001}
  bq_random-overlap: {<<: *bq-overlap, dataset: bq_random, epochs: 20, patience: 20}
  bq_random-mriim:
    <<: *bq-mriim
    dataset: bq_random

  # The MSMM paper
  wikiqa_3-overlap: {<<: *bq-overlap, dataset: wikiqa_3, epochs: 20, patience: 20, select_by: macro_f1}
  wikiqa_3-msmm: &wikiqa_3-msmm
    dataset: wikiqa_3
    model: msmm
    seeds: [1, 2, 3]
    options: {wordnet: product}
    max_left: 40
    max_right: 100
    unknown_words: zero
    epochs: 50
    patience: 50
    batch_size: 256
    learning_rate: 0.001
    warmup_steps: 200
    decay: 0.95
    clip: 5
  wikiqa_3-msmm-last_stage: {<<: *wikiqa_3-msmm, options: {wordnet: product, last_stage_only: true}}
  wikiqa_3-msmm-no_wordnet:
    <<: *wikiqa_3-msmm
    options: {wordnet: "off"}
  wikiqa_3-msmm-no_srl:
    <<: *wikiqa_3-msmm
    options: {wordnet: product, srl: false}
  wikiqa_3-re2: &wikiqa_3-re2
    <<: *wikiqa_3-msmm
    model: re2
    options: {hidden: 300}
  wikiqa_3-qa_cnn: {<<: *wikiqa_3-re2, model: qa_cnn, options: {}}
  wikiqa_3-qa_lstm: {<<: *wikiqa_3-re2, model: qa_lstm, options: {}}
  wikiqa_3-esim: {<<: *wikiqa_3-re2, model: esim, options: {}}
  wikiqa_3-kablstm: &wikiqa_3-kablstm
    <<: *wikiqa_3-re2
    model: kablstm
    options: {}
  wikiqa_3-ckann: {<<: *wikiqa_3-kablstm, model: ckann}
  insuranceqa_3-overlap: {<<: *bq-overlap, dataset: insuranceqa_3, epochs: 20, patience: 20, select_by: macro_f1}
  insuranceqa_3-msmm: &insuranceqa_3-msmm
    <<: *wikiqa_3-msmm
    dataset: insuranceqa_3
    max_right: 200
  insuranceqa_3-msmm-last_stage: {<<: *insuranceqa_3-msmm, options: {wordnet: product, last_stage_only: true}}
  insuranceqa_3-msmm-no_wordnet:
    <<: *insuranceqa_3-msmm
    options: {wordnet: "off"}
  insuranceqa_3-msmm-no_srl:
    <<: *insuranceqa_3-msmm
    options: {wordnet: product, srl: false}
  insuranceqa_3-re2: &insuranceqa_3-re2
    <<: *insuranceqa_3-msmm
    model: re2
    options: {hidden: 300}
  insuranceqa_3-qa_cnn: {<<: *insuranceqa_3-re2, model: qa_cnn, options: {}}
  insuranceqa_3-qa_lstm: {<<: *insuranceqa_3-re2, model: qa_lstm, options: {}}
  insuranceqa_3-esim: {<<: *insuranceqa_3-re2, model: esim, options: {}}
  insuranceqa_3-kablstm: &insuranceqa_3-kablstm
    <<: *insuranceqa_3-re2
    model: kablstm
    options: {}
  insuranceqa_3-ckann: {<<: *insuranceqa_3-kablstm, model: ckann}

  # Its two sweeps. wikiqa_3-msmm is the middle point of both.
  wikiqa_3-msmm-role_size_10: {<<: *wikiqa_3-msmm, options: {wordnet: product, role_size: 10}}
  wikiqa_3-msmm-role_size_20: {<<: *wikiqa_3-msmm, options: {wordnet: product, role_size: 20}}
  wikiqa_3-msmm-role_size_40: {<<: *wikiqa_3-msmm, options: {wordnet: product, role_size: 40}}
  wikiqa_3-msmm-role_size_50: {<<: *wikiqa_3-msmm, options: {wordnet: product, role_size: 50}}
  wikiqa_3-msmm-hidden_100: {<<: *wikiqa_3-msmm, options: {wordnet: product, hidden: 100}}
  wikiqa_3-msmm-hidden_200: {<<: *wikiqa_3-msmm, options: {wordnet: product, hidden: 200}}
  wikiqa_3-msmm-hidden_400: {<<: *wikiqa_3-msmm, options: {wordnet: product, hidden: 400}}
  wikiqa_3-msmm-hidden_500: {<<: *wikiqa_3-msmm, options: {wordnet: product, hidden: 500}}
