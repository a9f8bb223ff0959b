# The only definition of the graph. Each stage lists exactly the params, data and code that it
# reads; tests/test_graph.py holds the code against the stage's real imports.
stages:
  ingest:
    foreach: ${datasets}
    do:
      cmd: python -m pipeline ingest@${key}
      params:
        - datasets.${key}.ingest
      deps:
        - ${item.ingest.path}
        - pipeline/__main__.py
        - pipeline/core
        - pipeline/ingest
        - pipeline/sources
      outs:
        - data/pairs/${key}.parquet
        - data/answers/${key}.parquet
        - receipts/ingest@${key}.json

  segment:
    foreach: ${datasets}
    do:
      cmd: python -m pipeline segment@${key}
      params:
        - datasets.${key}.segment
      deps:
        - data/pairs/${key}.parquet
        - data/answers/${key}.parquet
        - ${item.segment.dictionary}
        - pipeline/__main__.py
        - pipeline/core
        - pipeline/segment
      outs:
        - data/tokens/${key}.parquet
        - receipts/segment@${key}.json

  word2vec:
    foreach: ${vectors}
    do:
      cmd: python -m pipeline word2vec@${key}
      params:
        - vectors.${key}
      deps:
        - data/pairs/${item.dataset}.parquet
        - data/tokens/${item.dataset}.parquet
        - ${item.path}
        - pipeline/__main__.py
        - pipeline/core
        - pipeline/pretrained
        - pipeline/sources
        - pipeline/tokens.py
        - pipeline/vectors.py
        - pipeline/word2vec
      outs:
        - data/vectors/${key}
        - receipts/word2vec@${key}.json

  three_class:
    foreach: ${three_class}
    do:
      cmd: python -m pipeline three_class@${key}
      params:
        - three_class.${key}
        - retrieval
      deps:
        - data/pairs/${item.dataset}.parquet
        - data/tokens/${item.dataset}.parquet
        - data/answers/${item.dataset}.parquet
        - pipeline/__main__.py
        - pipeline/core
        - pipeline/three_class
        - pipeline/tokens.py
      outs:
        - data/pairs/${key}.parquet
        - data/tokens/${key}.parquet
        - receipts/three_class@${key}.json

  card:
    foreach: ${datasets}
    do:
      cmd: python -m pipeline card@${key}
      deps:
        - data/pairs/${key}.parquet
        - data/tokens/${key}.parquet
        - pipeline/__main__.py
        - pipeline/card
        - pipeline/core
        - pipeline/scores.py
        - pipeline/tokens.py
      outs:
        - data/cards/${key}.json
        - receipts/card@${key}.json

  derived_card:
    foreach: ${three_class}
    do:
      cmd: python -m pipeline derived_card@${key}
      deps:
        - data/pairs/${key}.parquet
        - data/tokens/${key}.parquet
        - pipeline/__main__.py
        - pipeline/card
        - pipeline/core
        - pipeline/derived_card
        - pipeline/scores.py
        - pipeline/tokens.py
      outs:
        - data/cards/${key}.json
        - receipts/derived_card@${key}.json

  ingest_ewt:
    cmd: python -m pipeline ingest_ewt
    params: [ewt]
    deps:
      - ${ewt.path}
      - pipeline/__main__.py
      - pipeline/core
      - pipeline/ingest_ewt
      - pipeline/sources
    outs:
      - data/frames.parquet
      - receipts/ingest_ewt.json

  srl_train:
    cmd: python -m pipeline srl_train
    params: [srl_train]
    deps:
      - data/frames.parquet
      - ${srl_train.encoder.path}
      - models/layers/dropout.py
      - models/layers/pretrained.py
      - models/layers/recurrent.py
      - models/layers/unrolled.py
      - models/roles
      - pipeline/__main__.py
      - pipeline/compute
      - pipeline/core
      - pipeline/labeler
      - pipeline/pretrained
      - pipeline/srl_train
    outs:
      - data/labeler
      - receipts/srl_train.json
    metrics:
      - runs/labeler.json: {cache: false}

  srl:
    foreach: ${srl}
    do:
      cmd: python -m pipeline srl@${key}
      params:
        - srl.${key}
      deps:
        - data/tokens/${key}.parquet
        - ${item.labeler}
        - ${item.path}
        - models/layers/dropout.py
        - models/layers/pretrained.py
        - models/layers/recurrent.py
        - models/layers/unrolled.py
        - models/roles
        - pipeline/__main__.py
        - pipeline/compute
        - pipeline/core
        - pipeline/labeler
        - pipeline/pretrained
        - pipeline/sources
        - pipeline/srl
        - pipeline/tokens.py
      outs:
        - data/srl/${key}.parquet
        - receipts/srl@${key}.json

  wordnet:
    foreach: ${wordnet}
    do:
      cmd: python -m pipeline wordnet@${key}
      params:
        - wordnet.${key}
      deps:
        - data/pairs/${key}.parquet
        - data/tokens/${key}.parquet
        - pipeline/__main__.py
        - pipeline/core
        - pipeline/tokens.py
        - pipeline/wordnet
      outs:
        - data/wordnet/${key}.parquet
        - receipts/wordnet@${key}.json

  graph:
    foreach: ${graph}
    do:
      cmd: python -m pipeline graph@${key}
      params:
        - graph.${key}
      deps:
        - data/tokens/${key}.parquet
        - pipeline/__main__.py
        - pipeline/core
        - pipeline/entities.py
        - pipeline/graph
        - pipeline/tokens.py
        - pipeline/wordnet/lexicon.py
      outs:
        - data/graph/${key}
        - receipts/graph@${key}.json

  train:
    foreach: ${runs}
    do:
      cmd: python -m pipeline train@${key}
      params:
        - runs.${key}
      deps:
        - ${item.needs.vectors}
        - ${item.needs.graph}
        - data/pairs/${item.dataset}.parquet
        - data/tokens/${item.dataset}.parquet
        - ${item.needs.srl}
        - ${item.needs.wordnet}
        - models/${item.model}.py
        - models/base.py
        - models/layers
        - pipeline/__main__.py
        - pipeline/compute
        - pipeline/core
        - pipeline/entities.py
        - pipeline/matcher
        - pipeline/pretrained
        - pipeline/scores.py
        - pipeline/tokens.py
        - pipeline/train
        - pipeline/vectors.py
      outs:
        - runs/${key}/model
        - receipts/train@${key}.json
      plots:
        - runs/${key}/curves: {x: step, x_label: epoch}

  evaluate:
    foreach: ${runs}
    do:
      cmd: python -m pipeline evaluate@${key}
      params:
        - runs.${key}
      deps:
        - runs/${key}/model
        - data/pairs/${item.dataset}.parquet
        - data/tokens/${item.dataset}.parquet
        - ${item.needs.srl}
        - ${item.needs.wordnet}
        - models/${item.model}.py
        - models/base.py
        - models/layers
        - pipeline/__main__.py
        - pipeline/compute
        - pipeline/core
        - pipeline/evaluate
        - pipeline/matcher
        - pipeline/pretrained
        - pipeline/scores.py
        - pipeline/tokens.py
        - pipeline/vectors.py
      outs:
        - runs/${key}/predictions.parquet
        - runs/${key}/examples.json
        - receipts/evaluate@${key}.json
      metrics:
        - runs/${key}/metrics.json: {cache: false}
      plots:
        - runs/${key}/confusion.csv: {template: confusion, x: predicted, y: label}

  report:
    cmd: python -m pipeline report
    params: [runs]
    deps:
      - data/cards
      - receipts
      - runs
      - pipeline/__main__.py
      - pipeline/compute/params.py
      - pipeline/core
      - pipeline/matcher/params.py
      - pipeline/pretrained/params.py
      - pipeline/report
      - pipeline/scores.py
    outs:
      - reports/index.html
      - reports/index.md
      - reports/receipt.json
