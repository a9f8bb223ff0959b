# The only definition of the graph. Each stage lists exactly the params, data and code that it
# reads. `pairflow check --fix` writes the code dependencies, from each stage's imports.
# `meta.gpu` is the memory, in megabytes, that `pairflow run` sets aside for a stage on a card.
# `meta.wired` makes DVC stop, and name the fix, at an entry that wiring.yaml does not know yet.
vars:
  - wiring.yaml
  # For the sections that params.yaml may lack. DVC merges these with its entries.
  - suspects: {}
  - faqs: {}
  - teachers: {}
  - untrained: {}

stages:
  ingest:
    foreach: ${datasets}
    do:
      cmd: python -m pipeline ingest@${key}
      meta: {wired: "${item.wiring_from_pairflow_check_fix}"}
      params:
        - datasets.${key}.ingest
      deps:
        - ${item.ingest.path}
        - pipeline/__main__.py
        - pipeline/core
        - pipeline/readers/corpora
        - pipeline/readers/corpus.py
        - pipeline/readers/fields.py
        - pipeline/readers/ids.py
        - pipeline/readers/insuranceqa.py
        - pipeline/readers/params.py
        - pipeline/readers/records.py
        - pipeline/readers/resplit.py
        - pipeline/readers/sources
        - pipeline/readers/spelling.py
        - pipeline/readers/store
        - pipeline/readers/table/cells.py
        - pipeline/readers/table/classes.py
        - pipeline/readers/table/column.py
        - pipeline/readers/table/detection
        - pipeline/readers/table/formats
        - pipeline/readers/table/grid.py
        - pipeline/readers/table/importers
        - pipeline/readers/table/labels.py
        - pipeline/readers/table/layouts
        - pipeline/readers/table/names.py
        - pipeline/readers/table/params.py
        - pipeline/readers/table/publication.py
        - pipeline/readers/table/reading.py
        - pipeline/readers/table/sheet.py
        - pipeline/readers/table/table.py
        - pipeline/stages/ingest.py
      outs:
        - data/pairs/${key}.parquet
        - data/answers/${key}.parquet
        - data/asked/${key}.parquet
        - data/wordings/${key}.parquet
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
        - pipeline/features/tokens/chinese.py
        - pipeline/features/tokens/english.py
        - pipeline/features/tokens/params.py
        - pipeline/features/tokens/segmenter.py
        - pipeline/stages/segment.py
      outs:
        - data/tokens/${key}.parquet
        - receipts/segment@${key}.json

  word2vec:
    foreach: ${vectors}
    do:
      cmd: python -m pipeline word2vec@${key}
      meta: {wired: "${item.wiring_from_pairflow_check_fix}"}
      params:
        - vectors.${key}
      deps:
        - data/pairs/${item.dataset}.parquet
        - data/tokens/${item.dataset}.parquet
        - ${item.path}
        - pipeline/__main__.py
        - pipeline/core
        - pipeline/features/pretrained
        - pipeline/features/tokens/words.py
        - pipeline/features/vectors
        - pipeline/readers/sources/archives.py
        - pipeline/readers/sources/checksums.py
        - pipeline/readers/sources/fetch.py
        - pipeline/readers/sources/limits.py
        - pipeline/readers/sources/params.py
        - pipeline/stages/word2vec.py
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
        - pipeline/features/kernels.py
        - pipeline/features/retrieval
        - pipeline/features/tokens/words.py
        - pipeline/readers/corpus.py
        - pipeline/readers/sources/lines.py
        - pipeline/stages/three_class
      outs:
        - data/pairs/${key}.parquet
        - data/tokens/${key}.parquet
        - receipts/three_class@${key}.json

  check:
    foreach: ${datasets}
    do:
      cmd: python -m pipeline check@${key}
      params: [checks]
      deps:
        - data/pairs/${key}.parquet
        - pipeline/__main__.py
        - pipeline/core
        - pipeline/learning/checks/contents.py
        - pipeline/learning/checks/outcome.py
        - pipeline/learning/checks/params.py
        - pipeline/learning/checks/rows.py
        - pipeline/learning/checks/stage.py
        - pipeline/readers/corpus.py
        - pipeline/readers/sources/lines.py
        - pipeline/readers/spelling.py
        - pipeline/stages/check.py
      outs:
        - data/checks/${key}.json
        - receipts/check@${key}.json

  derived_check:
    foreach: ${three_class}
    do:
      cmd: python -m pipeline derived_check@${key}
      params: [checks]
      deps:
        - data/pairs/${key}.parquet
        - data/checks/${item.dataset}.json
        - pipeline/__main__.py
        - pipeline/core
        - pipeline/learning/checks/contents.py
        - pipeline/learning/checks/outcome.py
        - pipeline/learning/checks/params.py
        - pipeline/learning/checks/rows.py
        - pipeline/learning/checks/stage.py
        - pipeline/readers/corpus.py
        - pipeline/readers/sources/lines.py
        - pipeline/readers/spelling.py
        - pipeline/stages/derived_check.py
      outs:
        - data/checks/${key}.json
        - receipts/derived_check@${key}.json

  card:
    foreach: ${datasets}
    do:
      cmd: python -m pipeline card@${key}
      deps:
        - data/pairs/${key}.parquet
        - data/tokens/${key}.parquet
        - pipeline/__main__.py
        - pipeline/core
        - pipeline/features/tokens/words.py
        - pipeline/learning/cards
        - pipeline/learning/scores.py
        - pipeline/stages/card.py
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
        - pipeline/core
        - pipeline/features/tokens/words.py
        - pipeline/learning/cards
        - pipeline/learning/scores.py
        - pipeline/stages/derived_card.py
      outs:
        - data/cards/${key}.json
        - receipts/derived_card@${key}.json

  untrained:
    foreach: ${untrained}
    do:
      cmd: python -m pipeline untrained@${key}
      meta: {gpu: 2000, wired: "${item.wiring_from_pairflow_check_fix}"}
      params:
        - untrained.${key}
      deps:
        - data/pairs/${key}.parquet
        - ${item.path}
        - pipeline/__main__.py
        - pipeline/compute/device.py
        - pipeline/compute/params.py
        - pipeline/core
        - pipeline/features/faq/conversion.py
        - pipeline/features/faq/encoder.py
        - pipeline/features/faq/params.py
        - pipeline/features/faq/texts.py
        - pipeline/features/pretrained
        - pipeline/features/retrieval/search.py
        - pipeline/features/runtime.py
        - pipeline/features/tracing.py
        - pipeline/learning/bootstrap.py
        - pipeline/learning/caveats.py
        - pipeline/learning/clusters.py
        - pipeline/learning/predictions.py
        - pipeline/learning/scores.py
        - pipeline/learning/seeds.py
        - pipeline/learning/untrained.py
        - pipeline/stages/untrained.py
      outs:
        - data/cards/${key}_untrained.parquet
        - receipts/untrained@${key}.json

  suspects:
    foreach: ${suspects}
    do:
      cmd: python -m pipeline suspects@${key}
      params:
        - suspects.${key}
      deps:
        - data/pairs/${key}.parquet
        - pipeline/__main__.py
        - pipeline/core
        - pipeline/stages/suspects
      outs:
        - data/suspects/${key}.parquet
        - receipts/suspects@${key}.json

  ingest_ewt:
    cmd: python -m pipeline ingest_ewt
    params: [ewt]
    deps:
      - ${ewt.path}
      - pipeline/__main__.py
      - pipeline/core
      - pipeline/readers/ewt.py
      - pipeline/readers/sources/checksums.py
      - pipeline/readers/sources/fetch.py
      - pipeline/readers/sources/lines.py
      - pipeline/readers/sources/params.py
      - pipeline/stages/ingest_ewt.py
    outs:
      - data/frames.parquet
      - receipts/ingest_ewt.json

  srl_train:
    cmd: python -m pipeline srl_train
    meta: {gpu: 8000}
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
      - pipeline/compute/adam.py
      - pipeline/compute/buckets.py
      - pipeline/compute/device.py
      - pipeline/compute/optimiser.py
      - pipeline/compute/params.py
      - pipeline/compute/weights.py
      - pipeline/core
      - pipeline/features/pretrained
      - pipeline/features/roles/bio.py
      - pipeline/features/roles/labeler.py
      - pipeline/features/roles/passes.py
      - pipeline/features/roles/single_pass.py
      - pipeline/features/roles/texts.py
      - pipeline/stages/srl_train
    outs:
      - data/labeler
      - receipts/srl_train.json
    metrics:
      - runs/labeler.json: {cache: false}

  srl:
    foreach: ${srl}
    do:
      cmd: python -m pipeline srl@${key}
      meta: {gpu: 4000, wired: "${item.wiring_from_pairflow_check_fix}"}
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
        - pipeline/compute/buckets.py
        - pipeline/compute/device.py
        - pipeline/compute/params.py
        - pipeline/compute/weights.py
        - pipeline/core
        - pipeline/features/pretrained
        - pipeline/features/roles
        - pipeline/features/tokens/words.py
        - pipeline/readers/sources/checksums.py
        - pipeline/readers/sources/fetch.py
        - pipeline/readers/sources/params.py
        - pipeline/stages/srl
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
        - pipeline/features/kernels.py
        - pipeline/features/tokens/words.py
        - pipeline/features/wordnet/kernel.py
        - pipeline/features/wordnet/lexicon.py
        - pipeline/features/wordnet/params.py
        - pipeline/features/wordnet/reference.py
        - pipeline/features/wordnet/similarity.py
        - pipeline/features/wordnet/taxonomy.py
        - pipeline/stages/wordnet.py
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
        - pipeline/features/tokens/words.py
        - pipeline/features/wordnet/entities.py
        - pipeline/features/wordnet/lexicon.py
        - pipeline/stages/graph
      outs:
        - data/graph/${key}
        - receipts/graph@${key}.json

  train:
    foreach: ${runs}
    do:
      cmd: python -m pipeline train@${key}
      meta: {gpu: 2000, gpu_with_encoder: 8000, wired: "${item.wiring_from_pairflow_check_fix}"}
      params:
        - runs.${key}
      deps:
        - ${item.needs.vectors}/${item.vectors}
        - ${item.encoder.path}
        - ${item.needs.teacher}
        - ${item.needs.graph}
        - data/checks/${item.dataset}.json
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
        - pipeline/features/kernels.py
        - pipeline/features/pretrained
        - pipeline/features/tokens/words.py
        - pipeline/features/vectors/reserve.py
        - pipeline/features/vectors/store.py
        - pipeline/features/wordnet
        - pipeline/learning/curves.py
        - pipeline/learning/distillation/extended.py
        - pipeline/learning/matcher
        - pipeline/learning/scores.py
        - pipeline/learning/training
        - pipeline/stages/train.py
      outs:
        - runs/${key}/model
        - receipts/train@${key}.json
      plots:
        - runs/${key}/curves: {x: step, x_label: epoch}

  evaluate:
    foreach: ${runs}
    do:
      cmd: python -m pipeline evaluate@${key}
      meta: {gpu: 2000, gpu_with_encoder: 4000}
      params:
        - runs.${key}
      deps:
        - runs/${key}/model
        - runs/${key}/curves
        - data/pairs/${item.dataset}.parquet
        - data/tokens/${item.dataset}.parquet
        - ${item.needs.srl}
        - ${item.needs.wordnet}
        - models/${item.model}.py
        - models/base.py
        - models/layers
        - pipeline/__main__.py
        - pipeline/compute/buckets.py
        - pipeline/compute/device.py
        - pipeline/compute/params.py
        - pipeline/compute/weights.py
        - pipeline/core
        - pipeline/features/pretrained
        - pipeline/features/tokens/words.py
        - pipeline/features/vectors/reserve.py
        - pipeline/features/vectors/store.py
        - pipeline/learning/bootstrap.py
        - pipeline/learning/cards/facts.py
        - pipeline/learning/cards/overlap.py
        - pipeline/learning/caveats.py
        - pipeline/learning/clusters.py
        - pipeline/learning/curves.py
        - pipeline/learning/matcher
        - pipeline/learning/predictions.py
        - pipeline/learning/scores.py
        - pipeline/learning/seeds.py
        - pipeline/learning/workplace.py
        - pipeline/stages/evaluate
      outs:
        - runs/${key}/predictions.parquet
        - runs/${key}/examples.json
        - receipts/evaluate@${key}.json
      metrics:
        - runs/${key}/metrics.json: {cache: false}
      plots:
        - runs/${key}/confusion.csv: {template: confusion, x: predicted, y: label}

  distil_mine:
    foreach: ${teachers}
    do:
      cmd: python -m pipeline distil_mine@${key}
      meta: {wired: "${item.wiring_from_pairflow_check_fix}"}
      params:
        - teachers.${key}
        - runs.${key}.dataset
      deps:
        - data/pairs/${item.dataset}.parquet
        - data/tokens/${item.dataset}.parquet
        - pipeline/__main__.py
        - pipeline/core
        - pipeline/features/kernels.py
        - pipeline/features/retrieval/bm25.py
        - pipeline/features/retrieval/embedded.py
        - pipeline/features/retrieval/search.py
        - pipeline/features/tokens/words.py
        - pipeline/learning/distillation/mining.py
        - pipeline/learning/distillation/params.py
        - pipeline/stages/distil_mine.py
      outs:
        - data/mined/${key}.parquet
        - receipts/distil_mine@${key}.json

  distil_score:
    foreach: ${teachers}
    do:
      cmd: python -m pipeline distil_score@${key}
      meta: {gpu: 4000}
      params:
        - teachers.${key}
        - runs.${key}
      deps:
        - data/mined/${key}.parquet
        - runs/${key}/model
        - data/pairs/${item.dataset}.parquet
        - data/tokens/${item.dataset}.parquet
        - ${item.needs.srl}
        - ${item.needs.wordnet}
        - models/${item.model}.py
        - models/base.py
        - models/cross_encoder.py
        - models/layers
        - pipeline/__main__.py
        - pipeline/compute/buckets.py
        - pipeline/compute/device.py
        - pipeline/compute/params.py
        - pipeline/compute/weights.py
        - pipeline/core
        - pipeline/features/kernels.py
        - pipeline/features/pretrained
        - pipeline/features/runtime.py
        - pipeline/features/tokens/words.py
        - pipeline/features/tracing.py
        - pipeline/features/vectors/reserve.py
        - pipeline/features/vectors/store.py
        - pipeline/features/wordnet/kernel.py
        - pipeline/features/wordnet/lexicon.py
        - pipeline/features/wordnet/params.py
        - pipeline/features/wordnet/reference.py
        - pipeline/features/wordnet/similarity.py
        - pipeline/features/wordnet/taxonomy.py
        - pipeline/learning/distillation/extended.py
        - pipeline/learning/distillation/params.py
        - pipeline/learning/matcher
        - pipeline/serving/int8.py
        - pipeline/stages/distil_score.py
      outs:
        - data/pairs/${key}_scored.parquet
        - receipts/distil_score@${key}.json

  faq_encoder:
    foreach: ${faqs}
    do:
      cmd: python -m pipeline faq_encoder@${key}
      meta: {wired: "${item.wiring_from_pairflow_check_fix}"}
      params:
        - faqs.${key}.encoder
      deps:
        - ${item.encoder.path}
        - pipeline/__main__.py
        - pipeline/compute/params.py
        - pipeline/core/conflicts.py
        - pipeline/core/declarations.py
        - pipeline/core/dvc_adapter.py
        - pipeline/core/errors.py
        - pipeline/core/events.py
        - pipeline/core/formats.py
        - pipeline/core/hashing.py
        - pipeline/core/job.py
        - pipeline/core/machine.py
        - pipeline/core/memory.py
        - pipeline/core/params.py
        - pipeline/core/progress.py
        - pipeline/core/tracking.py
        - pipeline/core/witness.py
        - pipeline/features/faq/conversion.py
        - pipeline/features/faq/encoder.py
        - pipeline/features/faq/params.py
        - pipeline/features/faq/shelf.py
        - pipeline/features/faq/texts.py
        - pipeline/features/pretrained
        - pipeline/features/retrieval/search.py
        - pipeline/features/runtime.py
        - pipeline/features/tracing.py
        - pipeline/stages/faq_encoder.py
      outs:
        - data/faq/${key}/untrained
        - receipts/faq_encoder@${key}.json

  faq_mine:
    foreach: ${faqs}
    do:
      cmd: python -m pipeline faq_mine@${key}
      params:
        - faqs.${key}.dataset
        - faqs.${key}.mine
      deps:
        - data/wordings/${item.dataset}.parquet
        - data/checks/${item.dataset}.json
        - data/faq/${key}/untrained
        - ${item.mine.keep}
        - pipeline/__main__.py
        - pipeline/compute/params.py
        - pipeline/core
        - pipeline/features/faq/bank.py
        - pipeline/features/faq/encoder.py
        - pipeline/features/faq/migration.py
        - pipeline/features/faq/params.py
        - pipeline/features/faq/texts.py
        - pipeline/features/faq/vectors.py
        - pipeline/features/pretrained/params.py
        - pipeline/features/retrieval/search.py
        - pipeline/features/runtime.py
        - pipeline/learning/faq/mining.py
        - pipeline/readers/corpus.py
        - pipeline/readers/ids.py
        - pipeline/readers/sources/lines.py
        - pipeline/readers/spelling.py
        - pipeline/stages/faq_mine.py
      outs:
        - data/pairs/${key}_mined.parquet
        - receipts/faq_mine@${key}.json

  faq_train:
    foreach: ${faqs}
    do:
      cmd: python -m pipeline faq_train@${key}
      meta: {gpu: 6000}
      params:
        - faqs.${key}.encoder
        - faqs.${key}.tune
      deps:
        - data/pairs/${key}_mined.parquet
        - ${item.encoder.path}
        - pipeline/__main__.py
        - pipeline/compute/adam.py
        - pipeline/compute/device.py
        - pipeline/compute/optimiser.py
        - pipeline/compute/params.py
        - pipeline/core
        - pipeline/features/faq/conversion.py
        - pipeline/features/faq/encoder.py
        - pipeline/features/faq/params.py
        - pipeline/features/faq/texts.py
        - pipeline/features/pretrained
        - pipeline/features/retrieval/search.py
        - pipeline/features/runtime.py
        - pipeline/features/tracing.py
        - pipeline/learning/faq/batches.py
        - pipeline/learning/faq/tuning.py
        - pipeline/stages/faq_train.py
      outs:
        - data/faq/${key}/tuned
        - receipts/faq_train@${key}.json

  faq_select:
    foreach: ${faqs}
    do:
      cmd: python -m pipeline faq_select@${key}
      params:
        - faqs.${key}.dataset
        - faqs.${key}.encoder
        - faqs.${key}.select
        - faqs.${key}.unanswerable
        - datasets.${item.dataset}.ingest
        - datasets.${item.dataset}.segment
      deps:
        - data/pairs/${item.dataset}.parquet
        - data/answers/${item.dataset}.parquet
        - data/asked/${item.dataset}.parquet
        - ${item.needs.dictionary}
        - data/faq/${key}/untrained
        - data/faq/${key}/tuned
        - ${item.select.rerank.path}
        - ${item.unanswerable.dev}
        - ${item.unanswerable.test}
        - models/base.py
        - models/cross_encoder.py
        - models/layers/attention.py
        - models/layers/convolution.py
        - models/layers/dropout.py
        - models/layers/knowledge.py
        - models/layers/overlap.py
        - models/layers/pooling.py
        - models/layers/pretrained.py
        - models/layers/recurrent.py
        - models/layers/unrolled.py
        - models/roles
        - pipeline/__main__.py
        - pipeline/compute/buckets.py
        - pipeline/compute/device.py
        - pipeline/compute/params.py
        - pipeline/compute/weights.py
        - pipeline/core
        - pipeline/features/faq
        - pipeline/features/kernels.py
        - pipeline/features/pretrained
        - pipeline/features/retrieval/bm25.py
        - pipeline/features/retrieval/search.py
        - pipeline/features/roles
        - pipeline/features/runtime.py
        - pipeline/features/tokens
        - pipeline/features/tracing.py
        - pipeline/features/vectors/reserve.py
        - pipeline/features/vectors/store.py
        - pipeline/features/wordnet
        - pipeline/learning/faq/classifiers.py
        - pipeline/learning/faq/encoded.py
        - pipeline/learning/faq/folds.py
        - pipeline/learning/faq/priors.json
        - pipeline/learning/faq/priors.py
        - pipeline/learning/faq/ranks.py
        - pipeline/learning/faq/trials.py
        - pipeline/learning/matcher
        - pipeline/readers/corpus.py
        - pipeline/readers/fields.py
        - pipeline/readers/ids.py
        - pipeline/readers/sources
        - pipeline/readers/spelling.py
        - pipeline/readers/table/column.py
        - pipeline/readers/table/detection/header.py
        - pipeline/readers/table/formats
        - pipeline/readers/table/grid.py
        - pipeline/readers/table/importers
        - pipeline/readers/table/labels.py
        - pipeline/readers/table/layouts/screening.py
        - pipeline/readers/table/names.py
        - pipeline/readers/table/params.py
        - pipeline/readers/table/publication.py
        - pipeline/readers/table/reading.py
        - pipeline/readers/table/table.py
        - pipeline/serving/faq/reranker.py
        - pipeline/serving/faq/store.py
        - pipeline/serving/folder.py
        - pipeline/serving/int8.py
        - pipeline/serving/language.py
        - pipeline/serving/manifest.py
        - pipeline/serving/new_words.py
        - pipeline/serving/predictor.py
        - pipeline/stages/faq_select
      outs:
        - runs/${key}/model
        - data/faq/${key}/outcomes.parquet
        - receipts/faq_select@${key}.json

  faq_evaluate:
    foreach: ${faqs}
    do:
      cmd: python -m pipeline faq_evaluate@${key}
      params:
        - faqs.${key}.dataset
        - faqs.${key}.decline
      deps:
        - data/pairs/${item.dataset}.parquet
        - data/faq/${key}/outcomes.parquet
        - runs/${key}/model
        - pipeline/__main__.py
        - pipeline/compute/params.py
        - pipeline/core
        - pipeline/features/faq/confidence.py
        - pipeline/features/faq/migration.py
        - pipeline/features/faq/params.py
        - pipeline/features/faq/parts.py
        - pipeline/features/faq/ranking.py
        - pipeline/features/faq/signals.py
        - pipeline/features/pretrained/params.py
        - pipeline/learning/bootstrap.py
        - pipeline/learning/caveats.py
        - pipeline/learning/clusters.py
        - pipeline/learning/cuts.py
        - pipeline/learning/faq/calibration.py
        - pipeline/learning/faq/priors.json
        - pipeline/learning/faq/priors.py
        - pipeline/learning/faq/ranks.py
        - pipeline/learning/faq/scoring.py
        - pipeline/learning/scores.py
        - pipeline/learning/workplace.py
        - pipeline/readers/ids.py
        - pipeline/readers/spelling.py
        - pipeline/stages/faq_evaluate.py
      outs:
        - runs/${key}/calibration.json
        - runs/${key}/predictions.parquet
        - receipts/faq_evaluate@${key}.json
      metrics:
        - runs/${key}/metrics.json: {cache: false}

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
      - pipeline/features/faq/confidence.py
      - pipeline/features/faq/migration.py
      - pipeline/features/faq/params.py
      - pipeline/features/faq/parts.py
      - pipeline/features/faq/ranking.py
      - pipeline/features/faq/signals.py
      - pipeline/features/pretrained/params.py
      - pipeline/learning/bootstrap.py
      - pipeline/learning/caveats.py
      - pipeline/learning/checks/outcome.py
      - pipeline/learning/clusters.py
      - pipeline/learning/curves.py
      - pipeline/learning/cuts.py
      - pipeline/learning/differences.py
      - pipeline/learning/faq/calibration.py
      - pipeline/learning/faq/confusions.py
      - pipeline/learning/faq/priors.json
      - pipeline/learning/faq/priors.py
      - pipeline/learning/faq/ranks.py
      - pipeline/learning/faq/scoring.py
      - pipeline/learning/matcher/params.py
      - pipeline/learning/predictions.py
      - pipeline/learning/rescoring.py
      - pipeline/learning/scores.py
      - pipeline/learning/seeds.py
      - pipeline/learning/untrained.py
      - pipeline/readers/ids.py
      - pipeline/readers/spelling.py
      - pipeline/stages/report
    outs:
      - reports/index.html
      - reports/index.md
      - reports/receipt.json
