# The only definition of the graph. Each stage lists exactly the params, data and code that it
# reads; tests/test_graph.py holds the code against the stage's real imports.
stages:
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
      - models/layers/recurrent.py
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
