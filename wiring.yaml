# `pairflow check --fix` writes this from params.yaml. Commit it, and do not edit it.
datasets:
  "sample_bq": {wiring_from_pairflow_check_fix: true}
  "sample_wikiqa": {segment: {dictionary: "pipeline/none"}, wiring_from_pairflow_check_fix: true}
vectors:
  "sample_bq": {path: "pipeline/none", wiring_from_pairflow_check_fix: true}
  "sample_wikiqa": {path: "pipeline/none", wiring_from_pairflow_check_fix: true}
srl_train:
  "encoder": {path: "pipeline/none"}
srl:
  "sample_wikiqa_3": {path: "pipeline/none", wiring_from_pairflow_check_fix: true}
runs:
  "sample_bq-maii": {needs: {vectors: "data/vectors", srl: "pipeline/unused/srl", wordnet: "pipeline/unused/wordnet", graph: "pipeline/unused/graph", teacher: "pipeline/unused/teacher"}, vectors: "sample_bq", encoder: {path: "pipeline/none"}, wiring_from_pairflow_check_fix: true}
  "sample_bq-mriim": {needs: {vectors: "data/vectors", srl: "pipeline/unused/srl", wordnet: "pipeline/unused/wordnet", graph: "pipeline/unused/graph", teacher: "pipeline/unused/teacher"}, vectors: "sample_bq", encoder: {path: "pipeline/none"}, wiring_from_pairflow_check_fix: true}
  "sample_wikiqa_3-msmm": {needs: {vectors: "data/vectors", srl: "data/srl/sample_wikiqa_3.parquet", wordnet: "data/wordnet/sample_wikiqa_3.parquet", graph: "pipeline/unused/graph", teacher: "pipeline/unused/teacher"}, vectors: "sample_wikiqa", encoder: {path: "pipeline/none"}, wiring_from_pairflow_check_fix: true}
untrained:
  "sample_bq": {path: "pipeline/none", wiring_from_pairflow_check_fix: true}
  "sample_wikiqa_3": {path: "pipeline/none", wiring_from_pairflow_check_fix: true}
